//! Lowers `crop` and `flip`.

use super::{Crop, Flip, Like, Lowering, Region, Step};
use crate::error::{Error, Result};
use crate::image::MAX_SIDE;
use crate::pass::warp::Positions;

impl Crop {
    pub(super) fn check(&self) -> Result<()> {
        match self {
            Self::Region(region) if region.origin.iter().any(|start| start.unsigned_abs() > MAX_SIDE) => {
                Err(Error::option("--region", format!("must start within {MAX_SIDE} pixels of 0,0")))
            }
            Self::Region(region) => super::check_regions([region]),
            Self::Centered(0, _) | Self::Centered(_, 0) => Err(Error::option("--size", "each side must be at least 1")),
            Self::Centered(..) => Ok(()),
        }
    }

    /// The top left pixel and the size, in a source of this size.
    fn place(&self, source: [i64; 2], like: Option<Like>) -> ([i64; 2], [i64; 2]) {
        let size = match *self {
            Self::Region(Region { origin, size }) => return (origin.map(i64::from), size.map(i64::from)),
            Self::Centered(width, height) => [width, height].map(i64::from),
        };
        let start = |spare: i64| match like {
            // It rounds half to even, and pads the far side more.
            Some(Like::Torchvision) if spare > 0 => (spare as f64 / 2.0).round_ties_even() as i64,
            Some(Like::Torchvision) => spare / 2,
            _ => spare.div_euclid(2),
        };
        ([0, 1].map(|axis| start(source[axis] - size[axis])), size)
    }

    pub(super) fn lower(&self, step: &Step, lowering: &mut Lowering) -> Result<()> {
        if std::mem::take(&mut lowering.is_cropped) {
            lowering.copying_view(step, false);
            return Ok(());
        }
        let source = lowering.layout.size();
        let ([left, top], size) = self.place(source, step.like);
        lowering.resized(size)?;
        let ends = [left + size[0], top + size[1]];
        let reads_outside = left < 0 || top < 0 || ends[0] > source[0] || ends[1] > source[1];
        if left >= source[0] || top >= source[1] || ends[0] <= 0 || ends[1] <= 0 {
            lowering.warn(format!("--region lies wholly outside the {}x{} image", source[0], source[1]));
        }
        let view = lowering.copying_view(step, reads_outside);
        lowering.change.then_move([1.0, 0.0, left as f64, 0.0, 1.0, top as f64]);
        if reads_outside || size != source {
            let positions = Positions::tables(size, |x| [(x + left) as f64, 0.0], |y| [0.0, (y + top) as f64])?;
            lowering.push_moves(view, lowering.resized(size)?, positions);
        }
        Ok(())
    }
}

impl Flip {
    pub(super) fn lower(&self, step: &Step, lowering: &mut Lowering) -> Result<()> {
        lowering.copying_view(step, false);
        lowering.orient(match self {
            Self::Horizontal => 2,
            Self::Both => 3,
            Self::Vertical => 4,
        })
    }
}

impl Lowering {
    /// Takes over the next step's crop of a result of this size, if there is one and it lies inside.
    pub(super) fn take_crop(&mut self, result: [i64; 2]) -> Option<([i64; 2], [i64; 2])> {
        let (start, size) = self.next_crop.map(|(crop, like)| crop.place(result, like))?;
        self.is_cropped = (0..2).all(|axis| start[axis] >= 0 && start[axis] + size[axis] <= result[axis]);
        self.is_cropped.then_some((start, size))
    }
}
