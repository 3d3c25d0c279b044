//! Lowers `--to-srgb`: the perceptual intent of an ICC profile, with its black brought to sRGB's.
//!
//! `moxcms` only parses. Its own transforms round differently from one CPU to the next.

use super::Lowering;
use super::lowering::View;
use crate::error::{Error, Result};
use crate::image::Layout;
use crate::image::metadata::profile_colors;
use crate::pass::profile::ToSrgb;
use crate::sampling::Side;
use moxcms::{ColorProfile, DataColorSpace, LutStore, LutType, LutWarehouse, ParametricCurve, ToneReprCurve};
use std::array::from_fn;

/// D50, in XYZ.
const WHITE: [f64; 3] = [0.9642, 1.0, 0.8249];
/// The black of a version 4 profile's perceptual table.
const PERCEPTUAL_BLACK: [f64; 3] = [0.003_36, 0.003_473_1, 0.002_87];
/// The luminance of a lightness of 50. No black is taken to be lighter.
const MID_GREY: f64 = 0.184_187;
/// The inverse of sRGB's primaries, adapted to D50 by Bradford's rule.
const XYZ_TO_SRGB: [[f64; 3]; 3] = [
    [3.134_282_62, -1.617_267_02, -0.490_736_19],
    [-0.978_790_27, 1.916_154_05, 0.033_453_18],
    [0.071_999_03, -0.229_030_86, 1.405_757_54],
];
/// The points of a curve. Those of a table of 256 are among them.
const POINTS: u32 = 16 * 255 + 1;

impl Lowering {
    pub(super) fn convert_to_srgb(&mut self) -> Result<()> {
        let Some(profile) = self.profile.take() else { return Ok(()) };
        let layout = self.color_layout();
        let has_inks = std::mem::take(&mut self.has_inks);
        let colors = if has_inks { 4 } else { self.bands.map_or(layout.color_channels(), |bands| bands.colors) };
        let parsed = ColorProfile::new_from_slice(&profile).map_err(|error| unusable(&error.to_string()))?;
        if profile_colors(&profile) != Some(colors) {
            self.warn_if_ignored(true, "--to-srgb", "the ICC profile is for other channels than this image has");
            return Ok(());
        }
        let points = if layout.maxval == 255 { 256 } else { POINTS };
        let transform = stages(&parsed, profile[8], colors, points)?;
        let channels = self.layout.channels - usize::from(has_inks);
        self.push(View::PLAIN, Side::plain(Layout { channels, ..self.layout }), transform);
        self.change.made_srgb = true;
        Ok(())
    }
}

fn unusable(reason: &str) -> Error {
    Error::InvalidImage(format!("--to-srgb cannot use its ICC profile: {reason}"))
}

/// The first curves get so many `points`.
fn stages(profile: &ColorProfile, version: u8, colors: usize, points: u32) -> Result<ToSrgb> {
    let mut transform = ToSrgb::new(colors);
    let is_lab = match profile.pcs {
        DataColorSpace::Lab => true,
        DataColorSpace::Xyz => false,
        _ => return Err(unusable("it leads to neither XYZ nor Lab")),
    };
    let table = profile.lut_a_to_b_perceptual.as_ref().or(profile.lut_a_to_b_colorimetric.as_ref());
    match (table, colors) {
        (Some(table), _) => {
            let full_scale = push_table(&mut transform, table, colors, points)?;
            if is_lab {
                let chroma = 255.0 * full_scale;
                push_lab(&mut transform, 100.0 * full_scale, chroma, -128.0);
            } else {
                transform.push_affine(scaling([65535.0 / 32768.0; 3]));
            }
        }
        (None, 1) => {
            push_curves(&mut transform, profile.gray_trc.as_slice(), 1, points)?;
            if is_lab {
                push_lab(&mut transform, 100.0, 0.0, 0.0);
            } else {
                transform.push_affine(WHITE.map(|white| [white, 0.0, 0.0, 0.0]));
            }
        }
        (None, _) => {
            let curves = [&profile.red_trc, &profile.green_trc, &profile.blue_trc].into_iter().flatten();
            push_curves(&mut transform, &curves.cloned().collect::<Vec<_>>(), colors, points)?;
            transform.push_affine(profile.colorant_matrix().v.map(|[red, green, blue]| [red, green, blue, 0.0]));
        }
    }
    let darkest = transform.through_stages([if colors == 4 { 1.0 } else { 0.0 }; 4]);
    let black = match table {
        Some(_) if version >= 4 && !profile.is_matrix_shaper() => PERCEPTUAL_BLACK,
        _ => from_fn(|axis| f64::from(darkest[axis]).clamp(0.0, WHITE[axis] * MID_GREY)),
    };
    transform.push_affine(XYZ_TO_SRGB.map(|row| {
        let [x, y, z]: [f64; 3] = from_fn(|axis| row[axis] * WHITE[axis] / (WHITE[axis] - black[axis]));
        [x, y, z, -(x * black[0] + y * black[1] + z * black[2])]
    }));
    Ok(transform)
}

fn scaling([x, y, z]: [f64; 3]) -> [[f64; 4]; 3] {
    [[x, 0.0, 0.0, 0.0], [0.0, y, 0.0, 0.0], [0.0, 0.0, z, 0.0]]
}

/// To XYZ, from a lightness of 0 to `lightness`, and an a and b of `lowest` to `lowest + chroma`.
fn push_lab(transform: &mut ToSrgb, lightness: f64, chroma: f64, lowest: f64) {
    let (gain, offset) = (lightness / 116.0, 16.0 / 116.0);
    transform.push_affine([
        [gain, chroma / 500.0, 0.0, offset + lowest / 500.0],
        [gain, 0.0, 0.0, offset],
        [gain, 0.0, -chroma / 200.0, offset - lowest / 200.0],
    ]);
    transform.push_cubes();
    transform.push_affine(scaling(WHITE));
}

/// Returns what the table's largest value is, of Lab's full scale.
fn push_table(transform: &mut ToSrgb, table: &LutWarehouse, colors: usize, points: u32) -> Result<f64> {
    match table {
        LutWarehouse::Lut(table) => {
            let push_tables = |transform: &mut ToSrgb, store, count: usize, entries: u16, points| {
                let (levels, entries) = (levels(store), usize::from(entries));
                if entries < 2 || levels.len() != count * entries {
                    return Err(unusable("its curves do not fit its channels"));
                }
                transform
                    .push_curves(count, points, |channel, at| between(&levels[channel * entries..][..entries], at));
                Ok(())
            };
            push_tables(transform, &table.input_table, colors, table.num_input_table_entries, points)?;
            push_grid(transform, &[table.num_clut_grid_points; 4][..colors], &table.clut_table)?;
            push_tables(transform, &table.output_table, 3, table.num_output_table_entries, POINTS)?;
            Ok(if table.lut_type == LutType::Lut16 { 65535.0 / 65280.0 } else { 1.0 })
        }
        LutWarehouse::Multidimensional(table) => {
            if let Some(grid) = &table.clut {
                push_curves(transform, &table.a_curves, colors, points)?;
                push_grid(transform, &table.grid_points[..colors], grid)?;
            } else if colors != 3 {
                return Err(unusable("its table has no grid"));
            }
            if !table.m_curves.is_empty() {
                push_curves(transform, &table.m_curves, 3, POINTS)?;
                let (rows, offsets) = (table.matrix.v, table.bias.v);
                transform.push_affine(from_fn(|row| [rows[row][0], rows[row][1], rows[row][2], offsets[row]]));
            }
            push_curves(transform, &table.b_curves, 3, POINTS).map(|()| 1.0)
        }
    }
}

fn push_grid(transform: &mut ToSrgb, nodes: &[u8], store: &LutStore) -> Result<()> {
    let (levels, count) = (levels(store), nodes.iter().map(|&count| u64::from(count)).product::<u64>());
    if nodes.iter().any(|&count| count < 2) || levels.len() as u64 != 3 * count {
        return Err(unusable("its grid does not fit its channels"));
    }
    transform.push_grid(from_fn(|axis| nodes.get(axis).map_or(1, |&count| count.into())), &levels);
    Ok(())
}

fn push_curves(transform: &mut ToSrgb, curves: &[ToneReprCurve], count: usize, points: u32) -> Result<()> {
    let curves: Option<Vec<_>> = curves.iter().map(evaluator).collect();
    let curves = curves.filter(|curves| curves.len() == count).ok_or_else(|| unusable("a curve is missing"))?;
    transform.push_curves(count, points, |channel, at| curves[channel](at));
    Ok(())
}

fn evaluator(curve: &ToneReprCurve) -> Option<Box<dyn Fn(f64) -> f64>> {
    Some(match curve {
        ToneReprCurve::Lut(table) => match table[..] {
            [] => Box::new(|at| at),
            [gamma] => Box::new(move |at| libm::pow(at, f64::from(gamma) / 256.0)),
            _ => {
                let levels = levels(&LutStore::Store16(table.clone()));
                Box::new(move |at| between(&levels, at))
            }
        },
        ToneReprCurve::Parametric(numbers) if numbers.is_empty() => return None,
        ToneReprCurve::Parametric(numbers) => {
            let ParametricCurve { g, a, b, c, d, e, f } = ParametricCurve::new(numbers)?;
            let [g, a, b, c, d, e, f] = [g, a, b, c, d, e, f].map(f64::from);
            Box::new(move |at| if at < d { c * at + f } else { libm::pow((a * at + b).max(0.0), g) + e })
        }
    })
}

/// From 0 to 1.
fn levels(store: &LutStore) -> Vec<f64> {
    match store {
        LutStore::Store8(levels) => levels.iter().map(|&level| f64::from(level) / 255.0).collect(),
        LutStore::Store16(levels) => levels.iter().map(|&level| f64::from(level) / 65535.0).collect(),
    }
}

/// The straight lines through two or more `levels`, `at` a place from 0 to 1.
fn between(levels: &[f64], at: f64) -> f64 {
    let place = at * (levels.len() - 1) as f64;
    let index = (place as usize).min(levels.len() - 2);
    levels[index] + (place - index as f64) * (levels[index + 1] - levels[index])
}
