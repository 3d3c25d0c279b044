//! `sample`: an image's value at single points, by the formulas or by the model of the texture unit.

use super::{Alpha, Color, Lowering, Precision, Rotate, Step};
use crate::backend::cpu::Level;
use crate::error::{Error, Result};
use crate::graph::{Graph, Host};
use crate::image::{Depth, Image};
use crate::pass::warp::cubic_fetches;
use crate::sampling::texture::{self, FilterMode};
use crate::sampling::{Edge, Extended, Filter, Pixel, Side};
use rayon::prelude::*;
use std::borrow::Cow;

/// Options of [`sample`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SampleOptions {
    /// The interpolation filter.
    pub filter: Filter,
    /// What lies outside the image.
    pub edge: Edge,
    /// `Texture` gives what `tex2D<float>` returns; `Auto` is `Exact`.
    pub precision: Precision,
    /// Whether coordinates run from 0 to 1.
    pub normalized: bool,
    /// The colour outside the image under `Edge::Border`.
    pub background: Option<Color>,
    /// By default `Independent` for the texture unit, which knows nothing of alpha, and else `Weighted`.
    pub alpha: Option<Alpha>,
    /// Whether to filter in linear light.
    pub linear_light: bool,
}

impl Default for SampleOptions {
    fn default() -> Self {
        let (filter, edge, precision) = (Filter::Linear, Edge::Clamp, Precision::Auto);
        Self { filter, edge, precision, normalized: false, background: None, alpha: None, linear_light: false }
    }
}

impl SampleOptions {
    /// Refuses options that make no sense for any image.
    pub fn check(&self) -> Result<()> {
        super::check_interpolation(self.filter, self.precision)?;
        super::check_edge(Some(self.edge), Some(self.filter))
    }

    /// What the user should know about these options on `image`.
    pub fn warnings(&self, image: &Image) -> Vec<String> {
        let mut lowering = Lowering::new(image.layout(), None, u64::MAX);
        let Self { edge, background, alpha, linear_light, .. } = *self;
        let step = Step { background, alpha, linear_light: Some(linear_light), ..Step::from(Rotate::default()) };
        let is_clamped = self.precision == Precision::Texture && texture::effective_edge(edge, self.normalized) != edge;
        lowering.warn_if_ignored(is_clamped, "--edge", "without --normalized, the texture unit clamps instead");
        lowering.advised_view(&step, edge, true);
        if self.filter == Filter::Nearest {
            lowering.advise_on_copying(&step);
        } else {
            lowering.palette.clone_from(&image.palette);
            lowering.advise_on_filtering(&step);
        }
        lowering.warnings
    }
}

/// The channels of `image` at each point, with integers scaled to the range 0 to 1.
pub fn sample(image: &Image, points: &[[f32; 2]], options: &SampleOptions) -> Result<Vec<Vec<f32>>> {
    options.check()?;
    let by_texture = options.precision == Precision::Texture;
    if !by_texture && !points.as_flattened().iter().all(|coordinate| coordinate.is_finite()) {
        return Err(Error::option("--at", "coordinates must be finite, except with --precision texture"));
    }
    let filters = options.filter != Filter::Nearest;
    let edge = if by_texture { texture::effective_edge(options.edge, options.normalized) } else { options.edge };
    let step = Step {
        background: options.background,
        alpha: if filters {
            options.alpha.or(by_texture.then_some(Alpha::Independent))
        } else {
            Some(Alpha::Independent)
        },
        linear_light: Some(options.linear_light && filters),
        ..Step::from(Rotate::default())
    };
    let raster = &*image.pixels()?;
    let mut lowering = Lowering::new(raster.layout(), None, u64::MAX);
    lowering.bands = image.metadata.bands;
    let view = lowering.view(&step, edge, false);
    let output = Side { layout: lowering.layout, coding: view.coding };
    let (view, rim) = lowering.prepare_for(view, options.filter, by_texture)?;
    let graph = Graph { input: raster.layout(), passes: &lowering.passes };
    let prepared = graph.run(Host::Simd(Level::best()), Cow::Borrowed(raster))?;
    let format = Side { layout: prepared.layout(), coding: view.coding };
    let source = Extended { raster: &prepared, format, edge, background: view.background };
    let sampler = PointSampler { source, options, size: raster.layout().size(), rim: rim as f64 };

    // The unit divides integers by their type's full scale, whatever their maxval.
    let unit = if by_texture { f32::from(format.layout.depth.full_scale()) } else { 1.0 };
    let is_final = output.layout.depth != Depth::F32 && unit == output.maxval();
    let value = |&point: &[f32; 2]| {
        let working = if by_texture { sampler.by_texture(point) } else { sampler.exact(point) };
        let value = if is_final && output.coding.is_plain() {
            working
        } else {
            output.encode(working.map(|value| value * unit)).map(|level| level / output.maxval())
        };
        value[..output.layout.channels].to_vec()
    };
    Ok(points.par_iter().with_min_len(1024).map(value).collect())
}

struct PointSampler<'a> {
    source: Extended<'a>,
    options: &'a SampleOptions,
    /// Of the image without the prefilter's rim.
    size: [i64; 2],
    rim: f64,
}

impl PointSampler<'_> {
    /// In pixels, and near enough to the image for integer arithmetic.
    fn position(&self, point: [f32; 2]) -> [f64; 2] {
        [0, 1].map(|axis| {
            let position = f64::from(point[axis]) * if self.options.normalized { self.size[axis] as f64 } else { 1.0 };
            let period = self.source.edge.period(self.size[axis]).filter(|_| position.abs() > 1e12);
            period.map_or(position, |period| position % period as f64).clamp(-1e12, 1e12)
        })
    }

    fn exact(&self, point: [f32; 2]) -> Pixel {
        let filter = self.options.filter;
        let [(left, across), (top, down)] = self.position(point).map(|position| {
            let start = position + self.rim - if filter == Filter::Nearest { 0.0 } else { 0.5 };
            let weights = if filter == Filter::Nearest { vec![1.0] } else { filter.weights(start - start.floor()) };
            (start.floor() as i64 - (filter.taps() as i64 - 1) / 2, weights)
        });
        let taps =
            (top..).zip(down).flat_map(|(y, down)| (left..).zip(&across).map(move |(x, across)| (x, y, across * down)));
        weighted_sum(taps.filter(|tap| tap.2 != 0.0).map(|(x, y, weight)| (weight, self.source.working(x, y))))
    }

    fn by_texture(&self, point: [f32; 2]) -> Pixel {
        match self.options.filter {
            Filter::Nearest => self.fetch(FilterMode::Point, point),
            Filter::Linear => self.fetch(FilterMode::Linear, point),
            _ => {
                let position =
                    self.position(point.map(|coordinate| if coordinate.is_nan() { 0.0 } else { coordinate }));
                let [across, down] = [0, 1].map(|axis| {
                    let pixel = (position[axis] - 0.5).floor();
                    let unit = if self.options.normalized { self.size[axis] as f64 } else { 1.0 };
                    cubic_fetches(position[axis] - 0.5 - pixel)
                        .map(|(offset, weight)| (((pixel + 0.5 + offset) / unit) as f32, weight))
                });
                let fetches = down.into_iter().flat_map(|(y, down)| across.map(|(x, across)| (across * down, [x, y])));
                weighted_sum(fetches.map(|(weight, point)| (weight, self.fetch(FilterMode::Linear, point))))
            }
        }
    }

    fn fetch(&self, filter: FilterMode, point: [f32; 2]) -> Pixel {
        let coordinate =
            |axis: usize| texture::coordinate(point[axis], self.size, axis, self.source.edge, self.options.normalized);
        texture::fetch(&self.source, filter, [0, 1].map(|axis| coordinate(axis) + self.rim))
    }
}

fn weighted_sum(terms: impl Iterator<Item = (f64, Pixel)>) -> Pixel {
    let sum = terms.fold([0.0; 4], |sum, (weight, pixel)| {
        std::array::from_fn(|channel| sum[channel] + weight * f64::from(pixel[channel]))
    });
    sum.map(|value: f64| value as f32)
}
