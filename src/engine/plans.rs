//! Plans kept for the next image of the same size: a small image takes longer to plan than to work on.

use super::{Format, lock};
use crate::error::Result;
use crate::ops::Step;
use crate::ops::plan::{Plan, Subject};
use crate::pass::Pass;
use std::collections::HashMap;
use std::sync::{Arc, Mutex};

/// The steps count by their address, which stays theirs while the entry holds them.
type PlanKey = (usize, Subject, Option<Format>);
type KeptPlan = (Arc<Plan>, Arc<[Step]>);

pub(super) struct Plans {
    limit: u64,
    /// With their size in all.
    kept: Mutex<(HashMap<PlanKey, KeptPlan>, u64)>,
}

impl Plans {
    pub fn new(limit: u64) -> Self {
        Self { limit, kept: Mutex::default() }
    }

    pub fn get(
        &self,
        subject: &Subject,
        steps: &Arc<[Step]>,
        format: Option<Format>,
        max_pixels: u64,
    ) -> Result<Arc<Plan>> {
        let key = (Arc::as_ptr(steps).addr(), subject.seen_by(steps), format);
        if let Some((plan, _)) = lock(&self.kept).0.get(&key) {
            return Ok(plan.clone());
        }
        let plan = Arc::new(Plan::for_subject(subject, steps, format, max_pixels)?);
        // A profile is kept, and so are its tables as floats.
        let of_profile = key.1.profile.as_ref().map_or(0, |profile| 5 * profile.len() as u64 + (1 << 16));
        let bytes = 4096 + of_profile + plan.passes.iter().map(table_bytes).sum::<u64>();
        let mut kept = lock(&self.kept);
        // Starting afresh is rare enough that the order of use need not be kept.
        let _old = (kept.1 + bytes > self.limit).then(|| std::mem::take(&mut *kept));
        kept.1 += bytes;
        // Another thread may have been quicker, and a group shares tables only within one plan.
        let plan = kept.0.entry(key).or_insert((plan, steps.clone())).0.clone();
        drop(kept);
        Ok(plan)
    }
}

/// Roughly: tables have an entry for each row and column, and a few weights for each.
fn table_bytes(pass: &Pass) -> u64 {
    let sides = [pass.frame.input, pass.frame.output].map(|side| side.layout.size());
    24 * sides.as_flattened().iter().sum::<i64>() as u64
}
