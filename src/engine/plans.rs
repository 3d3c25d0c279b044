//! Plans kept for the next image of the same size: a small image takes longer to plan than to work on.

use super::{Format, lock};
use crate::error::Result;
use crate::ops::plan::{Plan, Subject};
use crate::ops::{Step, sizes};
use crate::pass::Pass;
use std::collections::HashMap;
use std::sync::{Arc, Mutex, Weak};

/// The steps count by their address, which stays theirs while the entry points there. Then comes any mip level.
type PlanKey = (usize, Option<u32>, Subject, Option<Format>);

struct KeptPlan {
    plan: Arc<Plan>,
    steps: Weak<[Step]>,
    bytes: u64,
}

#[derive(Default)]
struct KeptPlans {
    by_key: HashMap<PlanKey, KeptPlan>,
    bytes: u64,
    /// At this count, those go whose steps nobody has any more. A manifest may bring new steps on each line.
    next_sweep: usize,
}

pub(super) struct Plans {
    limit: u64,
    max_pixels: u64,
    kept: Mutex<KeptPlans>,
}

impl Plans {
    pub fn new(limit: u64, max_pixels: u64) -> Self {
        Self { limit, max_pixels, kept: Mutex::default() }
    }

    pub fn get(
        &self,
        subject: &Subject,
        steps: &Arc<[Step]>,
        level: Option<u32>,
        format: Option<Format>,
    ) -> Result<Arc<Plan>> {
        let key = (Arc::as_ptr(steps).addr(), level, subject.seen_by(steps), format);
        if let Some(kept) = lock(&self.kept).by_key.get(&key) {
            return Ok(kept.plan.clone());
        }
        let plan = Arc::new(Plan::for_subject(subject, &sizes::at_level(steps, level), format, self.max_pixels)?);
        // A profile is kept, and so are its tables as floats.
        let of_profile = key.2.profile.as_ref().map_or(0, |profile| 5 * profile.len() as u64 + (1 << 16));
        let bytes = 4096 + of_profile + plan.passes.iter().map(table_bytes).sum::<u64>();
        let mut kept = lock(&self.kept);
        if kept.by_key.len() >= kept.next_sweep {
            kept.by_key.retain(|_, kept| kept.steps.strong_count() > 0);
            (kept.bytes, kept.next_sweep) = (kept.by_key.values().map(|kept| kept.bytes).sum(), 2 * kept.by_key.len());
        }
        // Starting afresh is rare enough that the order of use need not be kept.
        let _old = (kept.bytes + bytes > self.limit).then(|| std::mem::take(&mut *kept));
        kept.bytes += bytes;
        // Another thread may have been quicker, and a group shares tables only within one plan.
        let plan =
            kept.by_key.entry(key).or_insert(KeptPlan { plan, steps: Arc::downgrade(steps), bytes }).plan.clone();
        drop(kept);
        Ok(plan)
    }
}

/// Roughly: tables have an entry for each row and column, and a few weights for each.
fn table_bytes(pass: &Pass) -> u64 {
    let sides = [pass.frame.input, pass.frame.output].map(|side| side.layout.size());
    24 * sides.as_flattened().iter().sum::<i64>() as u64
}
