//! The text that ends each command's `--help`.

pub const OVERVIEW: &str = "\
Examples:
  texresample rotate --angle 30 photo.png      writes photo_rotate.png
  texresample rotate photo.png --verify        checks the GPU against the reference
  texresample scale --help                     the options of one command

Exit codes:
  0  done; any check passed
  1  a check failed
  2  bad usage, bad input or an I/O error
  3  the GPU that was asked for is missing or failed";

pub const ROTATE: &str = "\
Examples:
  texresample rotate --angle 30 --expand photo.png
  texresample rotate --angle -0.5rad --filter spline -r photos -o turned
  texresample rotate photo.png --verify";

pub const SCALE: &str = "\
Examples:
  texresample scale --factor 0.5 photo.png -o half.png
  texresample scale --size 224x224 --fit cover --format jpg -r photos -o training
  texresample scale --width 160,320,640 -r photos -o 'web/{dir}/{stem}-{width}.jpg'
  texresample scale --like pillow --short-side 256 --channels rgb -r photos -o small";

pub const CROP: &str = "\
Examples:
  texresample crop --region 200,80,120x140 photo.png
  texresample crop --size 1000x1000 --background white photo.png";

pub const FLIP: &str = "\
Example:
  texresample flip --horizontal photo.png";

pub const WARP: &str = "\
Examples:
  texresample warp --corners 90,40,510,70,560,380,30,350 --size 420x297 photo.png
  texresample warp --matrix 1,0.3,-60,0,1,0 --filter cubic photo.png";

pub const PIXELIZE: &str = "\
Examples:
  texresample pixelize --block 12 --region 200,80,120x140 photo.png
  texresample pixelize --shape round --ratio 0.9 --background '#fff' photo.png";

pub const SOBEL: &str = "\
Examples:
  texresample sobel --threshold 150 photo.png
  texresample sobel --axis x --depth f32 photo.png -o gradient.tif";

pub const MOVING_AVERAGE: &str = "\
Examples:
  texresample moving-average --radius 5 photo.png
  texresample moving-average --radius 13,0 --edge mirror photo.png";

pub const GAUSSIAN: &str = "\
Examples:
  texresample gaussian --sigma 2.5 photo.png
  texresample gaussian --sigma 12 --region 200,80,120x140 photo.png";

pub const CHAIN: &str = "\
Examples:
  texresample chain --step sobel --step 'blur --radius 2' photo.png
  texresample chain --step 'rotate --angle 30' --step 'scale --factor 0.5' photo.png";

pub const SAMPLE: &str = "\
Examples:
  texresample sample photo.png --at 10.25,20.5 --at -1,2 --edge mirror
  texresample sample photo.png --at 0.3,0.7 --normalized --precision texture";

pub const COMPLETIONS: &str = "\
Example:
  texresample completions bash > ~/.local/share/bash-completion/completions/texresample";

pub const MAN: &str = "\
Examples:
  texresample man | man -l -
  texresample man rotate > texresample-rotate.1";
