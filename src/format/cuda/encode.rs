//! Encodes a group of images in any formats.

use super::CodecCost;
use crate::backend::cuda::{DevicePtr, Lane, PinnedBuffer, Surface};
use crate::error::Result;
use crate::format::jpeg::cuda as jpeg;
use crate::format::jpeg::head::{JpegHead, TAIL};
use crate::format::netpbm::{self, cuda as gpu_netpbm};
use crate::format::png::cuda::{self as png, CodedPng, CodedPngs, PngHead};
use crate::format::{EncodeOptions, Format};
use crate::image::{Layout, Outline};
use std::borrow::Cow;

/// `None` where the CPU writes such a file. An image `is_flat` if it is likely to be a mask, a drawing or a screenshot.
pub(crate) fn encoding_cost(
    format: Format,
    layout: Layout,
    options: &EncodeOptions,
    is_flat: bool,
) -> Option<CodecCost> {
    match format {
        Format::Jpeg if !options.progressive => Some(jpeg::encoding_cost(layout)),
        Format::Png => png::encoding_cost(layout, options.compression, is_flat),
        _ => gpu_netpbm::encoding_cost(format, layout),
    }
}

/// A file that the GPU is to encode, with what the host writes before its pixels.
pub(crate) enum GpuHead {
    Jpeg(Box<JpegHead>),
    Png(PngHead),
    Netpbm(Vec<u8>),
}

impl GpuHead {
    /// For a file that has an [`encoding_cost`]. Also gives the device memory that encoding it usually takes.
    ///
    /// `None` if the host has to write it after all. Any fault of the head's shows again then.
    pub fn new(outline: &Outline, format: Format, options: &EncodeOptions) -> Option<(Self, u64)> {
        match format {
            Format::Jpeg => {
                let head = JpegHead::new(outline, options).ok()?;
                jpeg::encoding_bytes(&head).map(|bytes| (Self::Jpeg(head.into()), bytes))
            }
            Format::Png => {
                let head = PngHead::new(outline, options).ok()?;
                png::encoding_bytes(&head).map(|bytes| (Self::Png(head), bytes))
            }
            _ if outline.is_bilevel() => None,
            _ => Some((Self::Netpbm(netpbm::head(outline, format)), gpu_netpbm::working_bytes(outline.layout) as u64)),
        }
    }

    /// For what the format cannot hold.
    pub fn warnings(&self) -> &[String] {
        if let Self::Jpeg(head) = self { &head.warnings } else { &[] }
    }
}

/// The coded pixels of some files, one after another, on their way to the host.
pub(crate) struct CodedGroup {
    buffer: PinnedBuffer,
    ends: Vec<u32>,
}

impl CodedGroup {
    /// Queues the copy of files that start at `first` and have these `ends`.
    pub fn receive(lane: &mut Lane, first: DevicePtr<u8>, ends: Vec<u32>) -> Result<Self> {
        let len = ends.last().map_or(0, |&end| end as usize);
        let mut buffer = lane.pinned(len)?;
        lane.receive(first, &mut buffer, 0..len)?;
        Ok(Self { buffer, ends })
    }

    fn files(&mut self) -> Result<Vec<&[u8]>> {
        let (bytes, starts) = (&*self.buffer.bytes()?, [0].iter().chain(&self.ends));
        Ok(starts.zip(&self.ends).map(|(&start, &end)| &bytes[start as usize..end as usize]).collect())
    }
}

/// What the GPU made of a group.
pub(crate) struct CodedFiles {
    jpegs: Option<CodedGroup>,
    pngs: Option<CodedPngs>,
    netpbms: Option<CodedGroup>,
}

/// One whole file, mostly in pinned memory.
pub(crate) enum CodedFile<'a> {
    Plain([&'a [u8]; 3]),
    Png(&'a PngHead, CodedPng<'a>),
}

impl CodedFiles {
    /// Waits for the copies, after which [`Self::files`] cannot fail.
    pub fn wait(&mut self) -> Result<()> {
        for group in self.jpegs.iter_mut().chain(&mut self.netpbms) {
            group.buffer.bytes()?;
        }
        self.pngs.iter_mut().try_for_each(|pngs| pngs.files().map(drop))
    }

    /// Waits for the copies. `heads` are those that [`encode`] was given, in their order.
    pub fn files<'a>(&'a mut self, heads: impl Iterator<Item = &'a GpuHead>) -> Result<Vec<CodedFile<'a>>> {
        let each = |group: &'a mut Option<CodedGroup>| group.as_mut().map_or(Ok(Vec::new()), CodedGroup::files);
        let (mut jpegs, mut netpbms) = (each(&mut self.jpegs)?.into_iter(), each(&mut self.netpbms)?.into_iter());
        let mut pngs = self.pngs.as_mut().map_or(Ok(Vec::new()), CodedPngs::files)?.into_iter();
        let file = |head: &'a GpuHead| match head {
            GpuHead::Jpeg(head) => jpegs.next().map(|coded| CodedFile::Plain([&head.bytes, coded, &TAIL])),
            GpuHead::Png(head) => pngs.next().map(|coded| CodedFile::Png(head, coded)),
            GpuHead::Netpbm(head) => netpbms.next().map(|rows| CodedFile::Plain([head, rows, &[]])),
        };
        Ok(heads.map_while(file).collect())
    }
}

impl CodedFile<'_> {
    /// The file's bytes, in order.
    pub fn parts(&self) -> Result<Vec<Cow<'_, [u8]>>> {
        match self {
            Self::Plain(parts) => Ok(parts.map(Cow::Borrowed).into()),
            Self::Png(head, coded) => Ok(std::iter::once(Cow::from(&head.bytes)).chain(coded.parts()?).collect()),
        }
    }

    /// Whether [`Self::parts`] has some of it compressed on the host.
    pub fn needs_host(&self) -> bool {
        matches!(self, Self::Png(_, coded) if coded.has_host_strips())
    }
}

/// Encodes `images`, and queues their way down. Gives `None` if the lane has no room for that.
pub(crate) fn encode(lane: &mut Lane, images: &[(Surface, &GpuHead)]) -> Result<Option<CodedFiles>> {
    let (mut jpegs, mut pngs, mut netpbms) = (Vec::new(), Vec::new(), Vec::new());
    for &(surface, head) in images {
        match head {
            GpuHead::Jpeg(head) => jpegs.push((surface, &**head)),
            GpuHead::Png(head) => pngs.push((surface, head)),
            GpuHead::Netpbm(_) => netpbms.push(surface),
        }
    }
    let coded = CodedFiles {
        jpegs: if jpegs.is_empty() { None } else { jpeg::encode(lane, &jpegs)? },
        pngs: if pngs.is_empty() { None } else { png::encode(lane, &pngs)? },
        netpbms: if netpbms.is_empty() { None } else { gpu_netpbm::encode(lane, &netpbms)? },
    };
    let missing = [coded.jpegs.is_none(), coded.pngs.is_none(), coded.netpbms.is_none()];
    Ok((missing == [jpegs.is_empty(), pngs.is_empty(), netpbms.is_empty()]).then_some(coded))
}
