//! Small images of kinds that other tools have got wrong, each with its right result.
//!
//! In the pixels below, `/` ends a row and `,` joins channels.

use crate::common::Scratch;
use texresample::{Depth, Image, Layout, Raster, Samples};

/// In place of a maxval: float samples.
const FLOAT: u16 = 0;

fn image(maxval: u16, pixels: &str) -> Image {
    let rows: Vec<Vec<&str>> = pixels.split('/').map(|row| row.split_whitespace().collect()).collect();
    let texts = rows.iter().flatten().flat_map(|pixel| pixel.split(','));
    let (depth, samples) = match maxval {
        FLOAT => (Depth::F32, Samples::F32(texts.map(|text| text.parse().unwrap()).collect())),
        1..=255 => (Depth::U8, Samples::U8(texts.map(|text| text.parse().unwrap()).collect())),
        _ => (Depth::U16, Samples::U16(texts.map(|text| text.parse().unwrap()).collect())),
    };
    let layout = Layout::new(rows[0].len() as u32, rows.len() as u32, rows[0][0].split(',').count(), depth);
    Raster::new(Layout { maxval: maxval.max(1), ..layout }, samples).unwrap().into()
}

fn spelled(image: &Image) -> String {
    let (raster, layout) = (image.pixels().unwrap(), image.layout());
    let join = |parts: &mut dyn Iterator<Item = String>, between| parts.collect::<Vec<_>>().join(between);
    let pixel = |x, y| join(&mut (0..layout.channels).map(|channel| raster.get(x, y, channel).to_string()), ",");
    let row = |y| join(&mut (0..layout.width).map(|x| pixel(x, y)), " ");
    join(&mut (0..layout.height).map(row), " / ").to_lowercase()
}

fn check(maxval: u16, input: &str, arguments: &str, expected: &str) {
    let scratch = Scratch::empty();
    let extension = if maxval == FLOAT { "pfm" } else { "pam" };
    image(maxval, input).save(scratch.path(format!("in.{extension}"))).unwrap();
    for device in ["cpu", "reference"] {
        scratch.ok(&format!("{arguments} --device {device} in.{extension} -o {device}.{extension}"));
        let output = Image::open(scratch.path(format!("{device}.{extension}"))).unwrap();
        assert_eq!(spelled(&output), expected, "on {device}");
    }
}

macro_rules! cases {
    ($($name:ident: $maxval:expr, $input:literal, $arguments:literal => $expected:literal;)*) => {
        $(#[test]
        fn $name() {
            check($maxval, $input, $arguments, $expected);
        })*
    };
}

cases! {
    enlarging_maps_centres_not_corners:
        255, "0 200", "scale --size 4x1 --filter linear" => "0 50 150 200";
    nearest_picks_the_pixel_under_the_centre:
        255, "0 10 20 30 40", "scale --size 3x1 --filter nearest" => "0 20 40";
    a_whole_zoom_makes_equal_blocks:
        255, "0 10 20", "scale --size 9x1 --filter nearest" => "0 0 0 10 10 10 20 20 20";
    shrinking_skips_no_pixel:
        255, "0 0 0 255 0 0 0 255", "scale --size 2x1 --filter area" => "64 64";
    a_side_never_rounds_to_zero:
        255, "9 9 9 9 9 9 9 9 9 9", "scale --factor 0.01" => "9";
    the_spline_passes_through_its_samples:
        255, "0 0 255 0 0", "scale --factor 1 --filter spline" => "0 0 255 0 0";
    the_b_spline_smooths:
        255, "0 0 240 0 0", "scale --factor 1 --filter bspline" => "0 40 160 40 0";
    overshoot_saturates:
        255, "0 0 255 255", "scale --size 8x1 --filter cubic" => "0 0 0 52 203 255 255 255";
    a_wrapped_texture_still_tiles:
        255, "0 200", "scale --size 4x1 --filter linear --edge wrap" => "50 50 150 150";
    sixteen_bit_data_gets_full_weights:
        65535, "0 65535", "scale --size 6x1 --filter linear" => "0 0 21845 43690 65535 65535";
    a_quarter_turn_leaves_no_black_line:
        255, "10 20 30 / 40 50 60", "rotate --angle -90 --expand" => "40 10 / 50 20 / 60 30";
    a_half_turn_keeps_its_corners:
        255, "233 233 233 / 233 233 233 / 233 233 233", "rotate --angle 180 --filter cubic"
        => "233 233 233 / 233 233 233 / 233 233 233";
    an_odd_width_needs_no_alignment:
        255, "1 2 3 / 4 5 6", "rotate --angle 0" => "1 2 3 / 4 5 6";
    hidden_colour_does_not_bleed:
        255, "255,0,0,255 0,255,0,0", "scale --size 1x1 --filter area" => "255,0,0,128";
    independent_alpha_keeps_hidden_colour:
        255, "200,100,50,0 200,100,50,0", "scale --size 1x1 --filter area --alpha independent"
        => "200,100,50,0";
    linear_light_keeps_detail_bright:
        255, "0 255", "scale --size 1x1 --filter area --linear-light" => "188";
    the_low_byte_survives:
        65535, "1000 1002", "scale --size 1x1 --filter area" => "1001";
    narrowing_scales_the_range:
        65535, "0 257 32896 65535", "scale --factor 1 --depth 8" => "0 1 128 255";
    changing_depth_honours_maxval:
        15, "0 7 15", "scale --factor 1 --depth 8" => "0 119 255";
    negative_gradients_give_their_magnitude:
        255, "10 10 0 0 / 10 10 0 0", "sobel" => "0 40 40 0 / 0 40 40 0";
    large_gradients_saturate:
        255, "0 0 75 75 / 0 0 75 75", "sobel" => "0 255 255 0 / 0 255 255 0";
    a_nan_spoils_only_its_windows:
        FLOAT, "1 nan 1 1 1 1", "moving-average --radius 1,0" => "nan nan nan 1 1 1";
    clamp_repeats_the_last_pixel:
        255, "30 60 120", "moving-average --radius 2,0" => "54 72 90";
    mirror_repeats_the_edge:
        255, "30 60 120", "moving-average --radius 2,0 --edge mirror" => "60 72 78";
    mirror101_does_not_repeat_the_edge:
        255, "30 60 120", "moving-average --radius 2,0 --edge mirror101" => "78 66 60";
    wrap_starts_the_row_again:
        255, "30 60 120", "moving-average --radius 2,0 --edge wrap" => "78 72 60";
    border_shows_the_background:
        255, "30 60 120", "moving-average --radius 2,0 --edge border" => "42 42 42";
    the_last_partial_block_is_averaged:
        255, "0 / 10 / 20 / 30 / 100 / 200", "pixelize --block 4" => "15 / 15 / 15 / 15 / 150 / 150";
    negative_block_positions_round_down:
        255, "10 20 30 40 50", "pixelize --block 2 --offset 1,0" => "10 25 25 45 45";
    a_crop_keeps_its_region:
        255, "1 2 3 / 4 5 6 / 7 8 9", "crop --region 1,1,2x1" => "5 6";
    a_centred_crop_rounds_its_start_down:
        255, "1 2 3 4 5", "crop --size 2x1" => "2 3";
    a_centred_crop_pads_the_near_side_more:
        255, "1 2", "crop --size 5x1 --background white" => "255 255 1 2 255";
    a_crop_past_the_image_follows_the_edge:
        255, "1 2 3", "crop --region -2,5,6x1 --edge mirror" => "2 1 1 2 3 3";
    a_crop_copies_hidden_colour:
        255, "7,0 9,255", "crop --region 0,0,3x1" => "7,0 9,255 0,0";
    torchvision_rounds_a_crop_half_to_even_and_makes_rgb:
        255, "1 2 3 4 5", "crop --size 2x1 --like torchvision" => "3,3,3 4,4,4";
    torchvision_pads_the_far_side_more_and_drops_alpha:
        255, "7,0", "crop --size 4x1 --like torchvision" => "0,0,0 7,7,7 0,0,0 0,0,0";
    a_horizontal_flip_exchanges_left_and_right:
        255, "1 2 / 3 4", "flip --horizontal" => "2 1 / 4 3";
    a_vertical_flip_exchanges_top_and_bottom:
        255, "1 2 / 3 4", "flip --vertical" => "3 4 / 1 2";
    both_flips_are_half_a_turn:
        255, "1 2 / 3 4", "flip --vertical --horizontal" => "4 3 / 2 1";
    the_short_side_leads_and_the_long_one_rounds_half_up:
        255, "1 1 / 1 1 / 1 1", "scale --short-side 1" => "1 / 1";
    the_long_side_leads:
        255, "1 1 1 1 / 1 1 1 1", "scale --long-side 2" => "1 1";
    the_centre_of_a_turn_stays_in_place:
        255, "1 2 3 / 4 5 6 / 7 8 9", "rotate --angle 90 --center 0.5,1.5" => "5 8 0 / 4 7 0 / 0 0 0";
    a_turn_about_a_point_between_pixels_is_filtered:
        255, "10 20 30", "rotate --angle 180 --center 1.25,0.5" => "25 15 5";
    grey_is_the_luma:
        255, "255,0,0 0,255,0 0,0,255", "crop --size 3x1 --channels grey" => "76 150 29";
    channels_are_added_before_the_work:
        255, "9", "crop --region 0,0,2x1 --channels rgba" => "9,9,9,255 0,0,0,0";
    removed_alpha_is_flattened_onto_the_background:
        255, "100,0 100,51 100,255", "crop --size 3x1 --channels rgb --background '#f00'" => "255,0,0 224,20,20 100,100,100";
    a_grey_result_is_flattened_onto_the_luma_of_the_background:
        1000, "0,0,0,0 0,0,0,400", "crop --size 2x1 --channels grey --background '#f00'" => "299 179";
}
