//! A program's own files, as opposed to the system's and NVIDIA's headers. Findings point only here.

use std::{
    cell::RefCell,
    collections::HashMap,
    env, fs,
    path::{Path, PathBuf},
};

use warpbook_device::Site;

use crate::SourceFile;

pub(crate) struct Files {
    /// The name to show for each real path.
    names: HashMap<PathBuf, String>,
    /// The text of each file that has been looked at, by its name.
    texts: RefCell<HashMap<String, String>>,
    /// The name for each path as a compiler has spelt it.
    spellings: RefCell<HashMap<String, Option<String>>>,
    first: String,
}

impl Files {
    pub fn new<'a>(sources: &[SourceFile], headers: impl Iterator<Item = &'a PathBuf>) -> Self {
        let mut names: HashMap<_, _> = headers.map(|it| (it.clone(), short_name(it))).collect();
        names.extend(sources.iter().map(|it| (it.path.clone(), it.name.clone())));
        let texts = sources.iter().map(|it| (it.name.clone(), it.text.clone()));
        Self {
            names,
            texts: RefCell::new(texts.collect()),
            spellings: RefCell::default(),
            first: sources
                .first()
                .map(|it| it.name.clone())
                .unwrap_or_default(),
        }
    }

    /// The name to show for a path from a compiler, if it is one of the program's own files.
    pub fn name(&self, path: &str) -> Option<String> {
        let mut spellings = self.spellings.borrow_mut();
        let name = spellings.entry(path.to_owned()).or_insert_with(|| {
            let real = fs::canonicalize(path).unwrap_or_else(|_| path.into());
            self.names.get(&real).cloned()
        });
        name.clone()
    }

    /// A compiler's site under the name to show, if it is in one of the program's own files.
    pub fn site(&self, site: &Site) -> Option<Site> {
        let file = self.name(&site.file)?;
        Some(Site { file, ..*site })
    }

    /// Where a finding points that belongs to no line.
    pub fn nowhere(&self) -> Site {
        let file = self.first.clone();
        Site { file, line: 1 }
    }

    /// Looks at the text of the file with this name. One that is not the program's own is empty.
    pub fn with_text<T>(&self, name: &str, look: impl FnOnce(&str) -> T) -> T {
        let mut texts = self.texts.borrow_mut();
        look(texts.entry(name.to_owned()).or_insert_with(|| {
            let own = self.names.iter().find(|(_, known)| *known == name);
            let bytes = own.and_then(|(path, _)| fs::read(path).ok());
            String::from_utf8_lossy(&bytes.unwrap_or_default()).into_owned()
        }))
    }
}

/// A real path, without the current folder in front.
pub(crate) fn short_name(path: &Path) -> String {
    let here = env::current_dir().unwrap_or_default();
    path.strip_prefix(here)
        .unwrap_or(path)
        .display()
        .to_string()
}
