//! What a reader has to say about a file, beside its picture.

use super::decode::UNMANAGED_CMYK;

/// How much it matters that part of a file is not carried over to a result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Worth {
    /// Later pages, frames or images.
    LaterImages,
    /// Anything else that a file must not be replaced without: raw sensor data, a video, a large unknown part.
    Content,
    /// Notes that `--strip` asks to be rid of.
    Metadata,
}

/// A part of a file that no result holds.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LeftBehind {
    /// A noun phrase for a message, such as "an appended video".
    pub what: String,
    pub worth: Worth,
}

#[derive(Clone, Debug, Default)]
pub struct Findings {
    /// What was converted or dropped, at no loss that forbids replacing the file, save that of CMYK.
    pub notes: Vec<String>,
    /// Faults that leave the picture of use.
    pub damage: Vec<String>,
    pub left_behind: Vec<LeftBehind>,
}

impl Findings {
    pub(crate) fn note(&mut self, note: impl Into<String>) {
        push_once(&mut self.notes, note.into());
    }

    pub(crate) fn damaged(&mut self, fault: impl Into<String>) {
        push_once(&mut self.damage, fault.into());
    }

    pub(crate) fn leave_behind(&mut self, what: impl Into<String>, worth: Worth) {
        push_once(&mut self.left_behind, LeftBehind { what: what.into(), worth });
    }

    pub(crate) fn add(&mut self, more: &Self) {
        more.notes.iter().for_each(|note| self.note(note));
        more.damage.iter().for_each(|fault| self.damaged(fault));
        more.left_behind.iter().for_each(|part| self.leave_behind(&part.what, part.worth));
    }

    pub(crate) fn later_images(&mut self, found: bool) {
        if found {
            self.leave_behind("its later pages or frames", Worth::LaterImages);
        }
    }

    pub fn has_later_images(&self) -> bool {
        self.left_behind.iter().any(|part| part.worth == Worth::LaterImages)
    }

    /// Whether reading turns CMYK into RGB, without a profile to go by.
    pub(crate) fn drops_inks(&self) -> bool {
        self.notes.iter().any(|note| note == UNMANAGED_CMYK)
    }

    /// One line for each finding. With `strip`, lost metadata is what the user asked for.
    pub fn warnings(&self, strip: bool) -> Vec<String> {
        let parts = self.lost(strip).map(|part| format!("left behind: {}", part.what));
        self.damage.iter().chain(&self.notes).cloned().chain(parts).collect()
    }

    /// Why a result must not replace this file, if it must not.
    pub fn objection_to_replacing(&self, strip: bool) -> Option<String> {
        if let Some(fault) = self.damage.first() {
            return Some(format!("it is damaged ({fault}); use -o to write what is left of it elsewhere"));
        }
        let lost: Vec<&str> = self.lost(strip).map(|part| part.what.as_str()).collect();
        let remedy = if self.lost(true).next().is_none() { ", or --strip to drop it" } else { "" };
        (!lost.is_empty())
            .then(|| format!("{} would be lost; use -o to write the picture elsewhere{remedy}", lost.join(" and ")))
    }

    pub(crate) fn lost(&self, strip: bool) -> impl Iterator<Item = &LeftBehind> {
        self.left_behind.iter().filter(move |part| !(strip && part.worth == Worth::Metadata))
    }
}

fn push_once<T: PartialEq>(list: &mut Vec<T>, item: T) {
    if !list.contains(&item) {
        list.push(item);
    }
}
