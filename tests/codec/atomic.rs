//! An output is whole and new, or as it was.

use std::fs;
use std::io::{self, Write};
use std::path::Path;
use texresample::Result;
use texresample::internal::format::{abandon_pending_writes, write_atomically};

fn write(path: &Path, text: &str) -> Result<()> {
    write_atomically(path, true, |file| Ok(file.write_all(text.as_bytes())?)).map(drop)
}

fn count(folder: &Path) -> usize {
    fs::read_dir(folder).unwrap().count()
}

#[test]
fn a_failed_write_leaves_the_old_file_and_nothing_else() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("x".repeat(250) + ".png");
    write(&path, "first").unwrap();
    write(&path, "old").unwrap();
    let outcome: Result<((), _)> = write_atomically(&path, false, |file| {
        file.write_all(b"half")?;
        assert_eq!(fs::read(&path)?, b"old");
        Err(io::Error::from(io::ErrorKind::StorageFull).into())
    });
    assert!(outcome.is_err());
    assert_eq!((fs::read(&path).unwrap(), count(folder.path())), (b"old".to_vec(), 1));
}

#[test]
fn a_missing_folder_or_a_folder_as_output_is_an_error() {
    let folder = tempfile::tempdir().unwrap();
    assert!(write(&folder.path().join("missing/out"), "new").is_err());
    assert!(write(folder.path(), "new").is_err());
    assert_eq!(count(folder.path()), 0);
}

/// Abandoning is final, so the test runs itself again in a process of its own.
#[test]
fn abandoned_writes_leave_nothing() {
    const INSIDE: &str = "TEXRESAMPLE_TEST_ABANDON";
    if std::env::var_os(INSIDE).is_none() {
        let mut test = std::process::Command::new(std::env::current_exe().unwrap());
        let output =
            test.args(["--exact", "atomic::abandoned_writes_leave_nothing"]).env(INSIDE, "1").output().unwrap();
        let report = String::from_utf8_lossy(&output.stdout);
        return assert!(report.contains("1 passed"), "{report}");
    }
    let folder = tempfile::tempdir().unwrap();
    let outcome = write_atomically(&folder.path().join("first"), false, |_| {
        abandon_pending_writes();
        assert_eq!(count(folder.path()), 0);
        Ok(())
    });
    assert!(outcome.is_err() && write(&folder.path().join("second"), "new").is_err());
    assert_eq!(count(folder.path()), 0);
}

#[cfg(unix)]
mod unix {
    use super::*;
    use std::os::unix::fs::{PermissionsExt, symlink};

    #[test]
    fn permissions_are_normal_or_kept() {
        let folder = tempfile::tempdir().unwrap();
        let [path, plain] = ["out", "plain"].map(|name| folder.path().join(name));
        let mode = |path: &Path| fs::metadata(path).unwrap().permissions().mode() & 0o777;
        fs::write(&plain, "").unwrap();
        write(&path, "old").unwrap();
        assert_eq!(mode(&path), mode(&plain));
        fs::set_permissions(&path, fs::Permissions::from_mode(0o640)).unwrap();
        write(&path, "new").unwrap();
        assert_eq!(mode(&path), 0o640);
    }

    #[test]
    fn split_hard_links_are_warned_of() {
        let scratch = crate::common::Scratch::new();
        assert!(!scratch.ok("sobel camera.pgm --in-place").stderr.contains("warning"));
        fs::hard_link(scratch.path("camera.pgm"), scratch.path("other")).unwrap();
        scratch.ok("sobel camera.pgm --in-place").says("hard links");
    }

    #[cfg(target_os = "linux")]
    #[test]
    #[ignore = "needs a temporary folder with ACLs and extended attributes"]
    fn the_acl_and_attributes_are_kept_and_none_is_gained() {
        const ACL: &str = "system.posix_acl_access";
        // The owner and user 1234 may read and write; the group and others may do nothing.
        let entries: [(u16, u16, u32); 5] = [(1, 6, !0), (2, 6, 1234), (4, 0, !0), (0x10, 6, !0), (0x20, 0, !0)];
        let entries = entries.map(|(tag, rights, id)| [(u32::from(rights) << 16 | u32::from(tag)), id]);
        let acl: Vec<u8> = [&[2], entries.as_flattened()].concat().into_iter().flat_map(u32::to_le_bytes).collect();
        let folder = tempfile::tempdir().unwrap();
        let [shared, plain, new] = ["shared", "plain", "new"].map(|name| folder.path().join(name));
        [&shared, &plain].into_iter().for_each(|path| write(path, "old").unwrap());
        xattr::set(&shared, ACL, &acl).unwrap();
        xattr::set(&shared, "user.label", b"cat").unwrap();
        write(&shared, "new").unwrap();
        assert_eq!(xattr::get(&shared, ACL).unwrap().as_ref(), Some(&acl));
        assert_eq!(xattr::get(&shared, "user.label").unwrap().unwrap(), b"cat");

        xattr::set(folder.path(), "system.posix_acl_default", &acl).unwrap();
        [&plain, &new].into_iter().for_each(|path| write(path, "new").unwrap());
        assert_eq!([plain, new].map(|path| xattr::get(path, ACL).unwrap().is_some()), [false, true]);
    }

    #[test]
    fn links_are_followed_and_stay() {
        let folder = tempfile::tempdir().unwrap();
        let [link, target, circle] = ["link", "target", "circle"].map(|name| folder.path().join(name));
        symlink("target", &link).unwrap();
        for text in ["through a dangling link", "through a live one"] {
            write(&link, text).unwrap();
            assert!(link.is_symlink() && fs::read_to_string(&target).unwrap() == text);
        }
        symlink("circle", &circle).unwrap();
        assert!(write(&circle, "new").is_err());
    }

    #[test]
    fn a_pipe_is_written_straight() {
        use std::os::fd::AsRawFd;
        let (reader, writer) = io::pipe().unwrap();
        write(format!("/dev/fd/{}", writer.as_raw_fd()).as_ref(), "new").unwrap();
        drop(writer);
        assert_eq!(io::read_to_string(reader).unwrap(), "new");
    }

    #[cfg(target_os = "linux")]
    #[test]
    fn a_full_disk_is_an_io_error_in_every_format() {
        use texresample::internal::format::{Format, encode};
        let image = crate::coffee();
        for format in Format::ALL {
            let outcome =
                write_atomically("/dev/full".as_ref(), false, |file| encode(&image, format, &Default::default(), file));
            assert!(
                matches!(outcome, Err(texresample::Error::Io(error)) if error.kind() == io::ErrorKind::StorageFull)
            );
        }
    }
}
