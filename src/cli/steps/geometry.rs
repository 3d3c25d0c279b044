//! The flags of the operations that move pixels.

use super::{Alternatives, OperationArgs, SharedArgs};
use crate::cli::{images, values};
use clap::builder::{PathBufValueParser, TypedValueParser};
use clap::{ArgGroup, Args, ValueHint};
use std::sync::Arc;
use texresample::ops::{Crop, Fit, Flip, Like, Mapping, Precision, Region, Rotate, Scale, Size, Warp};
use texresample::{Filter, Raster};

#[derive(Args, Clone, Debug)]
pub struct RotateArgs {
    /// Counter-clockwise, about the centre: 30, -30, 30deg or 0.5rad
    #[arg(long, default_value = "-0.5rad", allow_hyphen_values = true, value_parser = values::angle)]
    angle: f64,
    /// The interpolation filter
    #[arg(long, default_value = "linear")]
    filter: Filter,
    /// Grow the canvas to hold the whole image
    #[arg(long)]
    expand: bool,
    /// Turn about this point, which stays in place; the first pixel's centre is 0.5,0.5
    #[arg(long, alias = "centre", value_name = "X,Y", conflicts_with = "expand")]
    #[arg(allow_hyphen_values = true, value_parser = values::center)]
    center: Option<[f64; 2]>,
    /// Who works out the weights
    #[arg(long, default_value = "auto")]
    precision: Precision,
    #[command(flatten)]
    shared: SharedArgs,
}

impl OperationArgs for RotateArgs {
    const NAME: &'static str = "rotate";

    fn stages(&self) -> Vec<Alternatives> {
        let mut rotate = Rotate::new(self.angle);
        (rotate.filter, rotate.expand, rotate.precision) = (self.filter, self.expand, self.precision);
        rotate.center = self.center;
        self.shared.around(rotate)
    }
}

#[derive(Args, Clone, Debug)]
#[command(group = ArgGroup::new("target").required(true))]
pub struct ScaleArgs {
    /// Multiply the size: 0.5, or 2,1 for each axis
    #[arg(long, group = "target", value_name = "F[,FY]", allow_hyphen_values = true, value_parser = values::factor)]
    factor: Option<[f64; 2]>,
    /// Scale to this frame; see --fit
    #[arg(long, group = "target", value_name = "WxH", allow_hyphen_values = true, value_parser = values::size)]
    size: Option<[u32; 2]>,
    /// Scale to this width, keeping the shape. Each size of a list, here or in the next three, is an output of its own
    #[arg(long, group = "target", value_name = "W,...", allow_hyphen_values = true, value_parser = values::sides)]
    width: Option<Box<[u32]>>,
    /// Scale to this height, keeping the shape
    #[arg(long, group = "target", value_name = "H,...", allow_hyphen_values = true, value_parser = values::sides)]
    height: Option<Box<[u32]>>,
    /// Scale the shorter side to this length, keeping the shape
    #[arg(long, group = "target", value_name = "N,...", allow_hyphen_values = true, value_parser = values::sides)]
    short_side: Option<Box<[u32]>>,
    /// Scale the longer side to this length, keeping the shape
    #[arg(long, group = "target", value_name = "N,...", allow_hyphen_values = true, value_parser = values::sides)]
    long_side: Option<Box<[u32]>>,
    /// Write the image and every halving, down to 1x1
    #[arg(long, group = "target")]
    mips: bool,
    /// How the image meets a --size of another shape
    #[arg(long, default_value = "stretch", conflicts_with_all = ["factor", "width", "height", "short_side", "long_side", "mips"])]
    fit: Fit,
    /// The resampling filter [default: cubic, or that of --like]
    #[arg(long)]
    filter: Option<Filter>,
    /// Leave smaller images alone
    #[arg(long)]
    no_enlarge: bool,
    /// Do not widen the filter when shrinking
    #[arg(long)]
    no_antialias: bool,
    #[command(flatten)]
    shared: SharedArgs,
}

impl OperationArgs for ScaleArgs {
    const NAME: &'static str = "scale";

    fn stages(&self) -> Vec<Alternatives> {
        let each = |sides: &Option<Box<[u32]>>, size: fn(u32) -> Size| sides.clone().into_iter().flatten().map(size);
        // The parser requires just one of these.
        let sizes = (self.factor.map(|[across, down]| Size::Factor(across, down)).into_iter())
            .chain(self.size.map(|[width, height]| Size::Frame(width, height, self.fit)))
            .chain(each(&self.width, Size::Width))
            .chain(each(&self.height, Size::Height))
            .chain(each(&self.short_side, Size::ShortSide))
            .chain(each(&self.long_side, Size::LongSide))
            .chain(self.mips.then_some(Size::Mips));
        let step = |size| {
            let mut scale = Scale::new(size);
            scale.filter = self.filter.or(self.shared.like.and_then(Like::default_filter)).unwrap_or(scale.filter);
            (scale.enlarge, scale.antialias) = (!self.no_enlarge, !self.no_antialias);
            self.shared.step(scale)
        };
        vec![sizes.map(step).collect()]
    }
}

#[derive(Args, Clone, Debug)]
#[command(group = ArgGroup::new("part").required(true))]
pub struct CropArgs {
    /// Keep this rectangle; what it holds of the outside follows --edge
    #[arg(long, group = "part", value_name = "X,Y,WxH", allow_hyphen_values = true, value_parser = values::region)]
    region: Option<Region>,
    /// Keep a rectangle of this size about the centre
    #[arg(long, group = "part", value_name = "WxH", allow_hyphen_values = true, value_parser = values::canvas)]
    size: Option<[u32; 2]>,
    #[command(flatten)]
    shared: SharedArgs,
}

impl OperationArgs for CropArgs {
    const NAME: &'static str = "crop";

    fn stages(&self) -> Vec<Alternatives> {
        let crop = self.region.map(Crop::Region).or(self.size.map(|[width, height]| Crop::Centered(width, height)));
        self.shared.around(crop.expect("the parser requires one of the group"))
    }
}

#[derive(Args, Clone, Debug)]
#[command(group = ArgGroup::new("direction").required(true).multiple(true))]
pub struct FlipArgs {
    /// Exchange left and right
    #[arg(long, group = "direction")]
    horizontal: bool,
    /// Exchange top and bottom
    #[arg(long, group = "direction")]
    vertical: bool,
    #[command(flatten)]
    shared: SharedArgs,
}

impl OperationArgs for FlipArgs {
    const NAME: &'static str = "flip";

    fn stages(&self) -> Vec<Alternatives> {
        self.shared.around(match (self.horizontal, self.vertical) {
            (true, true) => Flip::Both,
            (true, false) => Flip::Horizontal,
            (false, _) => Flip::Vertical,
        })
    }
}

#[derive(Args, Clone, Debug)]
#[command(group = ArgGroup::new("mapping").required(true))]
pub struct WarpArgs {
    /// An affine or perspective matrix by rows, from source to output
    #[arg(long, group = "mapping", value_name = "a,b,c,d,e,f[,g,h,i]")]
    #[arg(allow_hyphen_values = true, value_parser = values::matrix)]
    matrix: Option<[f64; 9]>,
    /// The matrix leads from output to source
    #[arg(long, conflicts_with_all = ["corners", "map"])]
    inverse: bool,
    /// The source points that become the canvas's corners, clockwise from the top left
    #[arg(long, group = "mapping", value_name = "X,Y,X,Y,X,Y,X,Y")]
    #[arg(allow_hyphen_values = true, value_parser = values::corners)]
    corners: Option<[[f64; 2]; 4]>,
    /// Each output pixel's source point, as floats: an .npy of shape H, W, 2
    #[arg(long, group = "mapping", value_name = "FILE", value_hint = ValueHint::FilePath)]
    #[arg(value_parser = PathBufValueParser::new().try_map(images::read_map))]
    map: Option<Arc<Raster>>,
    /// The canvas [default: the source's size, or the map's]
    #[arg(long, value_name = "WxH", allow_hyphen_values = true, value_parser = values::canvas)]
    size: Option<[u32; 2]>,
    /// The interpolation filter
    #[arg(long, default_value = "linear")]
    filter: Filter,
    /// Who works out the weights
    #[arg(long, default_value = "auto")]
    precision: Precision,
    /// Take one sample for each pixel, even where the image shrinks
    #[arg(long)]
    no_antialias: bool,
    #[command(flatten)]
    shared: SharedArgs,
}

impl OperationArgs for WarpArgs {
    const NAME: &'static str = "warp";

    fn stages(&self) -> Vec<Alternatives> {
        let mapping = (self.matrix.map(if self.inverse { Mapping::InverseMatrix } else { Mapping::Matrix }))
            .or(self.corners.map(Mapping::Corners))
            .or(self.map.clone().map(Mapping::Map));
        let mut warp = Warp::new(mapping.expect("the parser requires one of the group"));
        (warp.size, warp.filter) = (self.size, self.filter);
        (warp.precision, warp.antialias) = (self.precision, !self.no_antialias);
        self.shared.around(warp)
    }
}
