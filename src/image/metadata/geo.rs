//! GeoTIFF: where on the earth a raster's pixels lie.

use super::ifd::{Directory, Value};
use super::{Change, composed};

const PIXEL_SCALE: u16 = 33550;
const TIE_POINTS: u16 = 33922;
const TRANSFORMATION: u16 = 34264;
const KEYS: u16 = 34735;
const KEY_TEXTS: u16 = 34737;

pub(super) fn is_geo_tag(tag: u16) -> bool {
    matches!(tag, PIXEL_SCALE | TIE_POINTS | TRANSFORMATION | KEYS..=KEY_TEXTS)
}

/// The point that an affine map, by rows, leads to `[x, y]`.
pub(super) fn point_leading_to([a, b, c, d, e, f]: [f64; 6], [x, y]: [f64; 2]) -> [f64; 2] {
    let (x, y, determinant) = (x - c, y - f, a * e - b * d);
    [(e * x - b * y) / determinant, (a * y - d * x) / determinant]
}

/// The GeoTIFF tags of an image whose points `to_source` leads to those of the image that `tags` describe.
pub(super) fn moved(tags: &Directory, mut to_source: [f64; 6]) -> Option<Directory> {
    if Some(to_source) == Change::NONE.to_source {
        return Some(tags.clone());
    }
    if counts_from_centres(tags) {
        let [a, b, _, d, e, _] = to_source;
        to_source[2] += (a + b - 1.0) / 2.0;
        to_source[5] += (d + e - 1.0) / 2.0;
    }
    let [scale, mut ties, mut matrix] =
        [PIXEL_SCALE, TIE_POINTS, TRANSFORMATION].map(|tag| tags.numbers(tag).collect::<Vec<_>>());
    let placed = match (&scale[..], &ties[..], matrix.len()) {
        (&[across, down, ref up @ ..], &[column, row, level, x, y, z], _) => {
            let up = up.first().copied().unwrap_or(0.0);
            let to_model = [across, 0.0, x - column * across, 0.0, -down, y + row * down];
            match composed(to_model, to_source) {
                [a, 0.0, c, 0.0, e, f] if a > 0.0 && e < 0.0 => {
                    vec![(PIXEL_SCALE, vec![a, -e, up]), (TIE_POINTS, vec![0.0, 0.0, level, c, f, z])]
                }
                [a, b, c, d, e, f] => {
                    let rows = [[a, b, 0.0, c], [d, e, 0.0, f], [0.0, 0.0, up, z - level * up], [0.0, 0.0, 0.0, 1.0]];
                    vec![(TRANSFORMATION, rows.concat())]
                }
            }
        }
        ([], [], 16) => {
            for row in matrix.chunks_mut(4) {
                [row[0], row[1], row[3], _, _, _] = composed([row[0], row[1], row[3], 0.0, 0.0, 0.0], to_source);
            }
            vec![(TRANSFORMATION, matrix)]
        }
        // Ground control points.
        ([], [_, ..], 0) if ties.len().is_multiple_of(6) => {
            for tie in ties.chunks_mut(6) {
                [tie[0], tie[1]] = point_leading_to(to_source, [tie[0], tie[1]]);
            }
            vec![(TIE_POINTS, ties)]
        }
        ([], [], 0) => Vec::new(),
        _ => return None,
    };
    let mut tags = tags.clone();
    tags.0.retain(|&tag, _| tag >= KEYS);
    tags.0.extend(placed.iter().map(|(tag, numbers)| (*tag, Value::doubles(numbers))));
    placed.iter().flat_map(|(_, numbers)| numbers).all(|number| number.is_finite()).then_some(tags)
}

/// Whether the keys say "pixel is point": whole coordinates name pixels' centres, not their corners.
fn counts_from_centres(tags: &Directory) -> bool {
    const RASTER_TYPE: u64 = 1025;
    let keys: Vec<u64> = tags.integers(KEYS).collect();
    keys.chunks(4).skip(1).any(|key| key == [RASTER_TYPE, 0, 1, 2])
}
