//! The `--raw` option.

use texresample::engine::RawLayout;

// The `--raw` option, for commands to flatten.
#[derive(clap::Args, Clone, Copy, Debug)]
pub struct RawArg {
    /// Read bare samples, from every input of exactly this length or with no known signature. TYPE is u8, u16, f16 or
    /// f32, little-endian; PITCH is the bytes from row to row
    #[arg(long, value_name = "WxHxC:TYPE[:PITCH]")]
    pub raw: Option<RawLayout>,
}
