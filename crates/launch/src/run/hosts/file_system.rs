//! Which file systems other hosts may share.

use std::path::Path;

/// The kind of network file system that `path` is on. FUSE counts, as most of its users are one.
pub fn network_file_system(path: &Path) -> Option<&'static str> {
    const KINDS: [(u32, &str); 14] = [
        (0x6969, "NFS"),
        (0x0bd0_0bd0, "Lustre"),
        (0x4750_4653, "GPFS"),
        (0x1983_0326, "BeeGFS"),
        (0x00c3_6400, "Ceph"),
        (0xfe53_4d42, "SMB"),
        (0xff53_4d42, "SMB"),
        (0xaad7_aaea, "PanFS"),
        (0x2003_0528, "OrangeFS"),
        (0x5346_414f, "AFS"),
        (0x0116_1970, "GFS2"),
        (0x7461_636f, "OCFS2"),
        (0x0102_1997, "9P"),
        (0x6573_5546, "FUSE"),
    ];
    let kind = rustix::fs::statfs(path).ok()?.f_type as u32;
    KINDS.into_iter().find(|&(magic, _)| magic == kind).map(|(_, name)| name)
}
