//! What the keys choose, as the words of a command. The preview parses those same words, so the command
//! printed on leaving cannot drift from what was on screen.

use crate::cli::device_choice::DeviceChoice;
use crate::cli::steps;
use anyhow::{Result, anyhow};
use clap::ValueEnum;
use std::ffi::OsStr;
use std::path::Path;
use texresample::ops::{Operation, Step, Variant};
use texresample::{Edge, Filter};

const THRESHOLD: u32 = 150;
const FACTORS: [f64; 12] = [0.05, 0.1, 0.2, 0.25, 0.3, 0.5, 0.75, 1.0, 1.5, 2.0, 3.0, 4.0];
const SIZES: [u32; 14] = [1, 2, 3, 4, 6, 8, 13, 16, 24, 32, 48, 64, 100, 128];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mode {
    Image,
    Sobel,
    MovingAverage,
    Rotate,
    Scale,
    Pixelize,
}

/// What the result is subtracted from.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Difference {
    Off,
    Reference,
    Exact,
}

/// `None` stands for the operation's default.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ViewSettings {
    pub mode: Mode,
    pub difference: Difference,
    variant: Variant,
    threshold: bool,
    gain_tenths: u32,
    degrees: i32,
    factor: f64,
    block: u32,
    radius: u32,
    filter: Option<Filter>,
    edge: Option<Edge>,
}

impl Default for ViewSettings {
    fn default() -> Self {
        Self {
            mode: Mode::Image,
            difference: Difference::Off,
            variant: Variant::Texture,
            threshold: false,
            gain_tenths: 10,
            degrees: 30,
            factor: 0.5,
            block: 16,
            radius: 1,
            filter: None,
            edge: None,
        }
    }
}

impl ViewSettings {
    pub fn press(&mut self, key: char) {
        match key {
            'i' => self.mode = Mode::Image,
            't' => (self.mode, self.variant) = (Mode::Sobel, Variant::Texture),
            's' => (self.mode, self.variant) = (Mode::Sobel, Variant::Shared),
            'b' if self.mode == Mode::MovingAverage => self.mode = Mode::Sobel,
            'b' => (self.mode, self.radius) = (Mode::MovingAverage, 1),
            'm' => self.mode = Mode::MovingAverage,
            'r' => self.mode = Mode::Rotate,
            'c' => self.mode = Mode::Scale,
            'x' => self.mode = Mode::Pixelize,
            'p' => self.threshold = !self.threshold,
            '-' | '_' => self.gain_tenths = self.gain_tenths.saturating_sub(1),
            '=' | '+' => self.gain_tenths += 1,
            '[' => self.adjust(-15),
            ']' => self.adjust(15),
            '{' => self.adjust(-1),
            '}' => self.adjust(1),
            'f' => {
                self.filter = self.filter().map(|now| next(now, |filter| self.allows_filter(filter))).or(self.filter)
            }
            'e' => self.edge = self.edge().map(|now| next(now, |edge| self.allows_edge(edge))).or(self.edge),
            'd' => {
                self.difference = match self.difference {
                    Difference::Off => Difference::Reference,
                    Difference::Reference => Difference::Exact,
                    Difference::Exact => Difference::Off,
                }
            }
            _ => {}
        }
    }

    /// Turns by `degrees`, or takes one step in their direction through the mode's sizes.
    fn adjust(&mut self, degrees: i32) {
        match self.mode {
            Mode::Rotate => self.degrees = 180 - (180 - self.degrees - degrees).rem_euclid(360),
            Mode::Scale => self.factor = neighbour(&FACTORS, self.factor, degrees),
            Mode::Pixelize => self.block = neighbour(&SIZES, self.block, degrees),
            Mode::MovingAverage => self.radius = neighbour(&SIZES, self.radius, degrees),
            Mode::Image | Mode::Sobel => {}
        }
    }

    fn allows_filter(&self, filter: Filter) -> bool {
        filter != Filter::Area || self.mode == Mode::Scale
    }

    fn allows_edge(&self, edge: Edge) -> bool {
        edge != Edge::Extrapolate || self.filter() == Some(Filter::Spline)
    }

    fn default_filter(&self) -> Option<Filter> {
        match self.mode {
            Mode::Rotate => Some(Filter::Linear),
            Mode::Scale => Some(Filter::Cubic),
            _ => None,
        }
    }

    fn default_edge(&self) -> Option<Edge> {
        match self.mode {
            Mode::Image | Mode::Pixelize => None,
            Mode::Rotate => Some(Edge::Border),
            _ => Some(Edge::Clamp),
        }
    }

    /// The filter in effect, in a mode that has one.
    fn filter(&self) -> Option<Filter> {
        self.default_filter().map(|default| self.filter.filter(|&filter| self.allows_filter(filter)).unwrap_or(default))
    }

    fn edge(&self) -> Option<Edge> {
        self.default_edge().map(|default| self.edge.filter(|&edge| self.allows_edge(edge)).unwrap_or(default))
    }

    fn has_tone(&self) -> bool {
        matches!(self.mode, Mode::Sobel | Mode::MovingAverage)
    }

    fn gain(&self) -> f64 {
        f64::from(self.gain_tenths) / 10.0
    }

    /// The operation and its flags, without those that say the default.
    fn words(&self) -> String {
        let operation = match self.mode {
            Mode::Image => "rotate --angle 0".into(),
            Mode::Sobel => "sobel".into(),
            Mode::MovingAverage if self.radius == 1 => "moving-average".into(),
            Mode::MovingAverage => format!("moving-average --radius {}", self.radius),
            Mode::Rotate => format!("rotate --angle {}", self.degrees),
            Mode::Scale => format!("scale --factor {}", self.factor),
            Mode::Pixelize => format!("pixelize --block {}", self.block),
        };
        let flags = [
            self.filter().filter(|_| self.filter() != self.default_filter()).map(|f| format!(" --filter {}", name(f))),
            self.edge().filter(|_| self.edge() != self.default_edge()).map(|edge| format!(" --edge {}", name(edge))),
            (self.has_tone() && self.gain_tenths != 10).then(|| format!(" --gain {}", self.gain())),
            (self.has_tone() && self.threshold).then(|| format!(" --threshold {THRESHOLD}")),
        ];
        flags.into_iter().flatten().fold(operation, |words, flag| words + &flag)
    }

    pub fn step(&self) -> Result<Step> {
        let mut step = steps::step(&self.words()).map_err(|message| anyhow!(message))?;
        // The variant changes only the speed, so the command leaves it out.
        if let Operation::Sobel(sobel) = &mut step.operation {
            sobel.variant = Some(self.variant);
        }
        Ok(step)
    }

    /// The mode and its settings, for the status line.
    pub fn describe(&self) -> String {
        let mode = match self.mode {
            Mode::Image => "image".into(),
            Mode::Sobel if self.variant == Variant::Shared => "sobel (shared memory)".into(),
            Mode::Sobel => "sobel (texture)".into(),
            Mode::MovingAverage => format!("moving-average ({0}x{0} mean)", 2 * self.radius + 1),
            Mode::Rotate => format!("rotate {}°", self.degrees),
            Mode::Scale => format!("scale {}", self.factor),
            Mode::Pixelize => format!("pixelize {}", self.block),
        };
        let threshold = if self.threshold { THRESHOLD.to_string() } else { "off".into() };
        let parts = [
            self.filter().map(name),
            self.edge().map(|edge| format!("edge {}", name(edge))),
            self.has_tone().then(|| format!("gain {:.1}, threshold {threshold}", self.gain())),
        ];
        parts.into_iter().flatten().fold(mode, |text, part| text + ", " + &part)
    }

    /// The command that writes what these settings show. Only a difference depends on the device.
    pub fn command(&self, input: &Path, device: DeviceChoice) -> String {
        let mut diff = input.with_extension("").into_os_string();
        diff.push("_diff.png");
        let check = match self.difference {
            Difference::Off => String::new(),
            Difference::Reference => format!(" --device {device} --verify --diff {}", shell_word(&diff)),
            Difference::Exact => format!(" --device {device} --verify=exact --diff {}", shell_word(&diff)),
        };
        format!("texresample {}{check} {}", self.words(), shell_word(input.as_os_str()))
    }
}

fn name(value: impl ValueEnum) -> String {
    value.to_possible_value().map(|value| value.get_name().to_owned()).unwrap_or_default()
}

fn next<T: ValueEnum + Copy + PartialEq>(now: T, allowed: impl Fn(T) -> bool) -> T {
    let mut later = T::value_variants().iter().copied().cycle().skip_while(|&value| value != now).skip(1);
    later.find(|&value| allowed(value)).unwrap_or(now)
}

fn neighbour<T: Copy + PartialEq>(values: &[T], now: T, direction: i32) -> T {
    let index = values.iter().position(|&value| value == now).unwrap_or(0);
    values[index.saturating_add_signed(direction.signum() as isize).min(values.len() - 1)]
}

/// A path as one word for a shell, which neither looks like a flag nor drives the terminal.
fn shell_word(path: &OsStr) -> String {
    let prefix = if path.as_encoded_bytes().starts_with(b"-") { "./" } else { "" };
    let printable = path.to_str().filter(|text| crate::cli::terminal::escaped(text) == *text);
    match printable.and_then(|text| shlex::try_quote(text).ok()) {
        Some(quoted) => format!("{prefix}{quoted}"),
        None => format!("{prefix}$'{}'", path.as_encoded_bytes().escape_ascii()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    fn after(keys: &str) -> ViewSettings {
        let mut settings = ViewSettings::default();
        keys.chars().for_each(|key| settings.press(key));
        settings
    }

    #[test]
    fn keys_become_commands() {
        for (keys, words) in [
            ("", "rotate --angle 0"),
            ("tp", "sobel --threshold 150"),
            ("spp===", "sobel --gain 1.3"),
            ("t------------=", "sobel --gain 0.1"),
            ("tb", "moving-average"),
            ("tbb", "sobel"),
            ("m]]e", "moving-average --radius 3 --edge wrap"),
            ("pr[[[{f", "rotate --angle -16 --filter cubic"),
            ("r]]]]]]]]]]]", "rotate --angle -165"),
            ("c]fffff", "scale --factor 0.75 --filter area"),
            ("cfffffr", "rotate --angle 30"),
            ("x[", "pixelize --block 13"),
            ("tdd", "sobel --device cpu --verify=exact --diff lena_diff.png"),
        ] {
            let command = after(keys).command(Path::new("lena.pgm"), DeviceChoice::Cpu);
            assert_eq!(command, format!("texresample {words} lena.pgm"), "{keys}");
        }
    }

    #[test]
    fn any_name_is_one_harmless_word() {
        let words = ["a/b.png", "my photo.png", "-x.png", "it's\n\x1b.png"].map(|name| shell_word(name.as_ref()));
        assert_eq!(words, ["a/b.png", "'my photo.png'", "./-x.png", r"$'it\'s\n\x1b.png'"]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(8), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn no_keys_lead_to_options_that_are_refused(keys in r"[itsbmrcxpfed=\[\]{}-]{0,60}") {
            let checked = after(&keys).step().unwrap().check();
            prop_assert!(checked.is_ok(), "{checked:?}");
        }
    }
}
