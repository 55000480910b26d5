//! The compiler's options that `run` and `show` take for a whole program.

const STANDARDS: [&str; 5] = ["c++11", "c++14", "c++17", "c++20", "c++23"];

/// How to build a whole program.
#[derive(clap::Args, Default, PartialEq)]
#[command(about = None, long_about = None)]
pub struct BuildOptions {
    /// Look for headers in this folder too
    #[arg(short = 'I', value_name = "DIR")]
    include: Vec<std::path::PathBuf>,
    /// Define a macro
    #[arg(short = 'D', value_name = "NAME[=VALUE]")]
    define: Vec<String>,
    /// Link a library
    #[arg(short = 'l', value_name = "NAME")]
    library: Vec<String>,
    /// The C++ standard, also written -std=c++20
    #[arg(long, value_parser = STANDARDS)]
    std: Option<String>,
    /// `sm_90a` for a program that needs Hopper's instructions
    #[arg(long, value_name = "ARCHITECTURE")]
    arch: Option<warpbook_device::sim::Architecture>,
}

#[cfg(target_os = "linux")]
impl BuildOptions {
    /// The recipe for a program of these files.
    pub fn recipe(&self, files: &[std::path::PathBuf]) -> anyhow::Result<warpbook_runtime::Recipe> {
        let mut recipe = warpbook_runtime::Recipe::default();
        for path in files {
            let source = warpbook_course::Source::read(path, path.display().to_string())?;
            let file = warpbook_runtime::SourceFile::new(path, source.text)?;
            if recipe.files.iter().all(|known| known.path != file.path) {
                recipe.files.push(file);
            }
        }
        recipe.include_folders = self.include.clone();
        recipe.defines = self.define.clone();
        recipe.standard = self.std.clone();
        recipe.architecture = self.arch.unwrap_or_default();
        recipe.libraries = self.library.clone();
        Ok(recipe)
    }
}
