//! ImageJ's description of a file, and the lines of it that order its pages by channel, slice and frame.

/// The keys that tell of the whole stack, and so are not true of one page.
pub(super) const STACK_KEYS: [&str; 7] = ["images", "channels", "slices", "frames", "hyperstack", "mode", "loop"];

/// The keys and values of a description, if it is ImageJ's. They are read as Latin-1, which keeps every byte.
pub(crate) fn imagej_lines(description: &[u8]) -> Option<Vec<(String, String)>> {
    let text = description
        .starts_with(b"ImageJ=")
        .then(|| String::from_iter(description.iter().map(|&byte| char::from(byte))))?;
    Some(text.lines().filter_map(|line| line.split_once('=')).map(|(key, value)| (key.into(), value.into())).collect())
}

/// The reverse of [`imagej_lines`].
pub(super) fn imagej_description<'a>(lines: impl IntoIterator<Item = &'a (String, String)>) -> Vec<u8> {
    let text: String = lines.into_iter().map(|(key, value)| format!("{key}={value}\n")).collect();
    text.chars().map(|letter| letter as u8).collect()
}

/// How the pages of an ImageJ file make a stack.
#[derive(Clone, Debug, PartialEq)]
pub struct StackShape {
    pub(crate) images: usize,
    /// ImageJ's version, and then the lines of [`STACK_KEYS`].
    lines: Vec<(String, String)>,
}

impl StackShape {
    /// `None` unless the description tells of several images.
    pub(crate) fn read(description: &[u8]) -> Option<Self> {
        let mut lines = imagej_lines(description)?;
        lines.retain(|(key, _)| key == "ImageJ" || STACK_KEYS.contains(&key.as_str()));
        let images = lines.iter().find(|(key, _)| key == "images")?.1.trim().parse().ok()?;
        (images > 1).then_some(Self { images, lines })
    }

    /// The description of a whole stack, given that of its first page alone.
    pub(crate) fn describe(&self, first_page: &[u8]) -> Vec<u8> {
        let calibration = imagej_lines(first_page).unwrap_or_default();
        imagej_description(self.lines.iter().chain(calibration.iter().skip(1)))
    }
}
