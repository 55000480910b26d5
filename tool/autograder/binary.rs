//! The copy of Warpbook that goes into a bundle, and whether it will start there.

use std::{env, fs, io::Read, path::Path};

use anyhow::{Context, Result, ensure};
use elf::{ElfBytes, abi, endian::AnyEndian, gnu_symver::VerNeedIterator};
use zip::ZipArchive;

use crate::text;

/// The glibc of Ubuntu 22.04, which is Gradescope's usual base.
const GLIBC: (u32, u32) = (2, 35);
const LOADER: &[u8] = b"/lib64/ld-linux-x86-64.so.2\0";
/// The libraries that every such system has, without their endings.
const LIBRARIES: [&str; 8] = [
    "ld-linux-x86-64",
    "libc",
    "libdl",
    "libgcc_s",
    "libm",
    "libpthread",
    "librt",
    "libutil",
];
const LARGEST_MIB: u64 = 512;

/// The program in this wheel, or else the one that is running.
pub fn for_gradescope(wheel: Option<&Path>) -> Result<Vec<u8>> {
    let (program, origin) = match wheel {
        Some(path) => (in_wheel(path), path.to_owned()),
        None => {
            let path = env::current_exe().context("cannot find Warpbook's own executable")?;
            (fs::read(&path).map_err(Into::into), path)
        }
    };
    let program = program.with_context(|| format!("cannot use {}", origin.display()))?;
    let (origin, cure) = (origin.display(), "name the wheel for x86-64 with --wheel");
    let file = ElfBytes::<AnyEndian>::minimal_parse(&program).ok();
    let file = file.filter(|it| it.ehdr.e_machine == abi::EM_X86_64);
    let file =
        file.with_context(|| format!("{origin} is no program for Linux on x86-64; {cure}"))?;
    if let Err(cause) = must_start(&file) {
        text::warn(&format!(
            "{origin} would not start on Gradescope's Ubuntu 22.04: {cause:#}. Choose a base image \
             that has that, or {cure}"
        ));
    }
    Ok(program)
}

fn in_wheel(path: &Path) -> Result<Vec<u8>> {
    ensure!(path.metadata()?.is_file(), "it is not a plain file");
    let mut wheel = ZipArchive::new(fs::File::open(path)?)?;
    let is_program = |it: &&str| it.ends_with(".data/scripts/warpbook");
    let name = wheel.file_names().find(is_program).map(String::from);
    let name = name.context("it is no wheel of Warpbook")?;
    let version = env!("CARGO_PKG_VERSION");
    ensure!(
        name.starts_with(&format!("warpbook-{version}.data/")),
        "it is not of this version, {version}, so its marks could differ"
    );
    let mut program = Vec::new();
    let entry = wheel.by_name(&name)?;
    ensure!(
        entry.size() <= LARGEST_MIB << 20,
        "its program is larger than the limit of {LARGEST_MIB} MiB"
    );
    entry.take(LARGEST_MIB << 20).read_to_end(&mut program)?;
    Ok(program)
}

fn must_start(file: &ElfBytes<AnyEndian>) -> Result<()> {
    for segment in file.segments().iter().flat_map(|it| it.iter()) {
        ensure!(
            segment.p_type != abi::PT_INTERP || file.segment_data(&segment)? == LOADER,
            "it needs another loader"
        );
    }
    let Some(strings) = file.section_header_by_name(".dynstr")? else {
        return Ok(());
    };
    let strings = file.section_data_as_strtab(&strings)?;
    for entry in file.dynamic()?.iter().flat_map(|it| it.iter()) {
        if entry.d_tag == abi::DT_NEEDED {
            let library = strings.get(entry.d_val() as usize)?;
            let stem = library.split('.').next().unwrap_or(library);
            ensure!(LIBRARIES.contains(&stem), "it needs the library {library}");
        }
    }

    let Some(needs) = file.section_header_by_name(".gnu.version_r")? else {
        return Ok(());
    };
    let (order, class) = (file.ehdr.endianness, file.ehdr.class);
    let data = file.section_data(&needs)?.0;
    let libraries = VerNeedIterator::new(order, class, needs.sh_info.into(), 0, data);
    let versions = libraries.flat_map(|(_, versions)| versions);
    // The loader goes on without a weak one.
    let versions = versions.filter(|it| it.vna_flags & abi::VER_FLG_WEAK == 0);
    let names = versions.filter_map(|it| strings.get(it.vna_name as usize).ok());
    let (major, minor) = names.filter_map(glibc_release).max().unwrap_or(GLIBC);
    ensure!((major, minor) <= GLIBC, "it needs glibc {major}.{minor}");
    Ok(())
}

fn glibc_release(version: &str) -> Option<(u32, u32)> {
    // A way of packing relocations, which came with this release.
    if version == "GLIBC_ABI_DT_RELR" {
        return Some((2, 36));
    }
    let mut numbers = version.strip_prefix("GLIBC_")?.split('.');
    Some((numbers.next()?.parse().ok()?, numbers.next()?.parse().ok()?))
}
