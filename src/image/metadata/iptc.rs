//! IPTC's datasets, and the Photoshop resources in which most files wrap them.

const DATASET: u8 = 0x1c;
const RESOURCE: &[u8] = b"8BIM";
const RECORDS: u16 = 0x0404;

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Iptc {
    records: Vec<u8>,
    /// Photoshop's own caption, copyright flag and address, framed.
    resources: Vec<u8>,
}

/// What Photoshop resources held that is not kept, beside thumbnails and settings.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Unkept {
    pub paths: bool,
    pub unknown_bytes: u64,
}

impl Iptc {
    pub fn is_empty(&self) -> bool {
        self.records.is_empty() && self.resources.is_empty()
    }

    /// The bare datasets.
    pub fn records(&self) -> &[u8] {
        &self.records
    }

    /// Everything, as Photoshop resources.
    pub fn to_resources(&self) -> Vec<u8> {
        let records = if self.records.is_empty() { Vec::new() } else { framed(RECORDS, &self.records) };
        [&records[..], &self.resources].concat()
    }

    /// Takes datasets, less any preview, unless it has some. `None` if they are malformed: those before are taken.
    pub fn take_records(&mut self, mut bytes: &[u8]) -> Option<()> {
        if !self.records.is_empty() {
            return Some(());
        }
        while let [DATASET, record, number, high, low, ref rest @ ..] = *bytes {
            let (head, len) = match u16::from_be_bytes([high, low]) {
                len @ ..=0x7fff => (5, len.into()),
                0x8001..=0x8004 => {
                    let digits = rest.get(..low.into())?;
                    (5 + digits.len(), digits.iter().fold(0, |len, &digit| len << 8 | usize::from(digit)))
                }
                _ => return None,
            };
            let dataset = bytes.split_off(..len.checked_add(head)?)?;
            if !matches!((record, number), (2, 200..=202) | (7..=9, _)) {
                self.records.extend(dataset);
            }
        }
        bytes.iter().all(|&byte| byte == 0).then_some(())
    }

    /// Takes what is worth keeping of Photoshop resources. `None` if they are malformed.
    pub fn take_resources(&mut self, mut bytes: &[u8], unkept: &mut Unkept) -> Option<()> {
        while let [_, _, _, _, high, low, name_len, ..] = *bytes
            && bytes[0] != 0
        {
            let head = bytes.split_off(..6 + (1 + usize::from(name_len)).next_multiple_of(2) + 4)?;
            let len = u32::from_be_bytes(*head.last_chunk()?) as usize;
            let data = bytes.split_off(..len)?;
            bytes = bytes.get(len % 2..).unwrap_or_default();
            match u16::from_be_bytes([high, low]) {
                _ if !head.starts_with(RESOURCE) => unkept.unknown_bytes += len as u64,
                RECORDS => self.take_records(data)?,
                id @ (0x03f0 | 0x040a | 0x040b) if data != [0] => self.resources.extend(framed(id, data)),
                0x07d0..=0x0bb6 => unkept.paths = true,
                // Thumbnails, print and window settings, and copies of EXIF, XMP and the profile.
                0x03e8..=0x0fa1 | 0x2710 => {}
                _ => unkept.unknown_bytes += len as u64,
            }
        }
        bytes.iter().all(|&byte| byte == 0).then_some(())
    }
}

fn framed(id: u16, data: &[u8]) -> Vec<u8> {
    [RESOURCE, &id.to_be_bytes(), &[0; 2], &(data.len() as u32).to_be_bytes(), data, &[0][..data.len() % 2]].concat()
}
