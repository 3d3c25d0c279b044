//! Giving a new file what the system knew of the one that it replaces: owner, permissions, ACL and attributes.

use std::fs::{File, Metadata};
use std::path::Path;

/// Returns a warning for each thing that could not be kept.
#[cfg(unix)]
pub(super) fn inherit(file: &File, old_path: &Path, old: &Metadata) -> Vec<String> {
    use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
    use xattr::FileExt;

    const ACL: &str = "system.posix_acl_access";
    /// These vouch for the old contents, or hold part of them.
    const OF_THE_CONTENTS: [&str; 5] =
        ["security.capability", "security.ima", "security.evm", "com.apple.ResourceFork", "com.apple.decmpfs"];

    let mut warnings = Vec::new();
    if old.nlink() > 1 {
        warnings.push("the replaced file had other hard links, which keep the old picture".into());
    }
    // Only root may give a file away, and some file systems have no owners or permissions.
    let give = |user| fchown(file, user, Some(old.gid())).is_ok();
    let mut group_is_right =
        give(Some(old.uid())) || give(None) || file.metadata().is_ok_and(|new| new.gid() == old.gid());

    // The folder's default ACL is for new files.
    let _ = file.remove_xattr(ACL);
    let mut names: Vec<_> = xattr::list(old_path).into_iter().flatten().collect();
    names.retain(|name| !OF_THE_CONTENTS.iter().any(|other| name == other));
    // The ACL may take away the right to set the others.
    names.sort_by_key(|name| name == ACL);
    for name in names {
        let copy = |value: Vec<u8>| {
            file.set_xattr(&name, &value).is_ok() || file.get_xattr(&name).is_ok_and(|own| own == Some(value))
        };
        if !xattr::get(old_path, &name).is_ok_and(|value| value.is_none_or(copy)) {
            group_is_right &= name != ACL;
            warnings.push(format!("the replaced file's attribute {} could not be kept", name.display()));
        }
    }
    // Rights that were another group's, or an ACL's mask, must not pass to this group.
    let mode = if group_is_right { old.mode() } else { old.mode() & (!0o070 | old.mode() << 3) };
    if mode != old.mode() {
        warnings.push("the replaced file's group rights could not be kept: the group has those of others".into());
    }
    let _ = file.set_permissions(PermissionsExt::from_mode(mode));
    warnings
}

#[cfg(not(unix))]
pub(super) fn inherit(file: &File, _: &Path, old: &Metadata) -> Vec<String> {
    let _ = file.set_permissions(old.permissions());
    Vec::new()
}
