//! XMP, kept byte for byte but for embedded pictures, and for what a job would make untrue.

mod outline;

use super::{Density, holds_encoded_picture};
use crate::image::Layout;
use outline::{Markup, Node};
use std::borrow::Cow;
use std::sync::Arc;

const BASIC: &str = "http://ns.adobe.com/xap/1.0/";
const NOTE: &str = "http://ns.adobe.com/xmp/note/";
const TIFF: &str = "http://ns.adobe.com/tiff/1.0/";
const EXIF: &str = "http://ns.adobe.com/exif/1.0/";
const CAMERA: &str = "http://ns.google.com/photos/1.0/camera/";
const SOUND: &str = "http://ns.google.com/photos/1.0/audio/";
const SECOND_PICTURE: &str = "http://ns.google.com/photos/1.0/image/";
const DEPTH_MAP: &str = "http://ns.google.com/photos/1.0/depthmap/";

/// The starts of namespaces that only hold, or point to, pictures and sounds that no result has.
const ATTACHMENTS: [&str; 9] = [
    "http://ns.adobe.com/xap/1.0/g/img/",
    "http://ns.adobe.com/hdr-gain-map/",
    "http://ns.apple.com/HDRGainMap/",
    "http://ns.apple.com/pixeldatainfo/",
    "http://ns.google.com/photos/1.0/container/",
    "http://ns.google.com/photos/dd/",
    SOUND,
    SECOND_PICTURE,
    DEPTH_MAP,
];

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Xmp {
    packet: Arc<[u8]>,
    /// The descriptions that a JPEG held apart, as extended XMP.
    extension: Arc<[u8]>,
}

/// What was cut out of a packet, beside thumbnails and pointers.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Excised {
    pub depth_map: bool,
    pub second_picture: bool,
    pub sound: bool,
}

impl Xmp {
    /// `None` if the packet is malformed, so that a picture in it cannot be cut out.
    pub fn parse(packet: &[u8], excised: &mut Excised) -> Option<Self> {
        Some(Self { packet: cleaned(packet, excised)?.into(), extension: Arc::default() })
    }

    /// Adds a JPEG's extended XMP. `None` if it is malformed.
    pub fn extend(&mut self, packet: &[u8], excised: &mut Excised) -> Option<()> {
        self.extension = outline::descriptions(&cleaned(packet, excised)?)?.into();
        Some(())
    }

    /// Everything as one packet.
    pub fn whole(&self) -> Cow<'_, [u8]> {
        let merged = || outline::extended(&self.packet, &self.extension).unwrap_or_else(|| self.packet.to_vec());
        if self.extension.is_empty() { Cow::Borrowed(&self.packet) } else { merged().into() }
    }

    /// A packet of at most `limit` bytes, and any rest as a second one with the digest by which the first names it.
    #[expect(clippy::type_complexity, reason = "the comment explains it")]
    pub fn split(&self, limit: usize) -> Option<(Cow<'_, [u8]>, Option<(String, Vec<u8>)>)> {
        if self.extension.is_empty() && self.packet.len() <= limit {
            return Some((Cow::Borrowed(&self.packet), None));
        }
        let split = |first: &[u8], rest: &[u8]| {
            let rest = outline::wrapped(rest);
            let digest = format!("{:X}", md5::compute(&rest));
            let first = outline::extended(first, outline::pointer_to(&digest).as_bytes())?;
            (first.len() <= limit).then(|| (first.into(), Some((digest, rest))))
        };
        split(&self.packet, &self.extension).or_else(|| {
            split(&outline::wrapped(&[]), &[&outline::descriptions(&self.packet)?[..], &self.extension].concat())
        })
    }

    /// Brings up to date what the packet repeats from EXIF.
    pub fn describing(&self, layout: Layout, density: Option<Density>, orientation: Option<u8>) -> Self {
        let resolution = |axis: usize| density.map(|density| format!("{:.0}/1000", 1e3 * density.per_inch()[axis]));
        let value = |node: &Node| match (node.namespace, node.name) {
            (TIFF, "ImageWidth") | (EXIF, "PixelXDimension") => Some(layout.width.to_string()),
            (TIFF, "ImageLength") | (EXIF, "PixelYDimension") => Some(layout.height.to_string()),
            (TIFF, "Orientation") => orientation.map(|orientation| orientation.to_string()),
            (TIFF, "XResolution") => resolution(0),
            (TIFF, "YResolution") => resolution(1),
            (TIFF, "ResolutionUnit") => density.map(|density| if density.ratio_only { "1" } else { "2" }.into()),
            _ => None,
        };
        let restated = |packet: &[u8]| {
            let text = Some(outline::masked(packet)).filter(|text| text.contains(TIFF) || text.contains(EXIF))?;
            let nodes = outline::nodes(&text)?;
            let properties = nodes.iter().filter(|node| node.markup != Markup::Declaration && !node.value.is_empty());
            Some(outline::spliced(packet, properties.filter_map(|node| Some((node.value.clone(), value(node)?)))))
        };
        let extension = restated(&outline::wrapped(&self.extension)).and_then(|packet| outline::descriptions(&packet));
        Self {
            packet: restated(&self.packet).map_or_else(|| self.packet.clone(), Into::into),
            extension: extension.map_or_else(|| self.extension.clone(), Into::into),
        }
    }
}

fn cleaned(packet: &[u8], excised: &mut Excised) -> Option<Vec<u8>> {
    let packet = packet.strip_prefix("\u{feff}".as_bytes()).unwrap_or(packet);
    let text = outline::masked(packet);
    let Some(nodes) = outline::nodes(&text) else {
        // Without its spaces, since it may be UTF-16.
        let text = text.replace(' ', "");
        let is_suspect =
            holds_encoded_picture(&text) || ATTACHMENTS.iter().chain(&["Thumbnails"]).any(|sign| text.contains(sign));
        return (!is_suspect).then(|| packet.to_vec());
    };
    let mut goes = |node: &&Node| {
        if node.name == "Data" && node.markup != Markup::Declaration {
            excised.depth_map |= node.namespace == DEPTH_MAP;
            excised.second_picture |= node.namespace == SECOND_PICTURE;
            excised.sound |= node.namespace == SOUND;
        }
        let value = text[node.value.clone()].trim_start();
        let value = value.strip_prefix("<![CDATA[").unwrap_or(value);
        is_attachment(node) || holds_encoded_picture(&value[..value.find('<').unwrap_or(value.len())])
    };
    Some(outline::spliced(packet, nodes.iter().filter(&mut goes).map(|node| (node.whole.clone(), String::new()))))
}

fn is_attachment(node: &Node) -> bool {
    match (node.markup, node.namespace, node.name) {
        (_, namespace, _) if ATTACHMENTS.iter().any(|start| namespace.starts_with(start)) => true,
        (Markup::Declaration, ..) => false,
        (_, BASIC, "Thumbnails") | (_, NOTE, "HasExtendedXMP") | (_, EXIF, "MakerNote") => true,
        (_, CAMERA, "hdrp_makernote" | "HdrPlusMakernote" | "shot_log_data") => true,
        (_, CAMERA, name) => name.starts_with("MotionPhoto") || name.starts_with("MicroVideo"),
        _ => false,
    }
}
