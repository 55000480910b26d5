//! The crate's modules import one another in one direction only. A folder counts as one module.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::Path,
};

type Imports = BTreeMap<String, BTreeSet<String>>;

/// The code in a file or a folder, without its lines of comment.
fn code(path: &Path) -> String {
    if path.is_dir() {
        let entries = fs::read_dir(path).unwrap();
        return entries.map(|entry| code(&entry.unwrap().path())).collect();
    }
    let text = fs::read_to_string(path).unwrap();
    let lines = text.split_inclusive('\n');
    lines
        .filter(|line| !line.trim().starts_with("//"))
        .collect()
}

fn first_word(text: &str) -> &str {
    let mut words = text
        .trim_start()
        .split(|c: char| !c.is_alphanumeric() && c != '_');
    words.next().unwrap()
}

/// The first names of a path or a list of paths: `A` and `b` for `{A, b::{C, D}}`.
fn first_names(paths: &str) -> Vec<&str> {
    if !paths.starts_with('{') {
        return vec![first_word(paths)];
    }
    let (mut names, mut depth) = (Vec::new(), 0);
    for (at, mark) in paths.match_indices(['{', '}', ',']) {
        depth += i32::from(mark == "{") - i32::from(mark == "}");
        match depth {
            0 => break,
            1 if mark != "}" => names.push(first_word(&paths[at + 1..])),
            _ => {}
        }
    }
    names
}

/// The modules that each one names, directly or through a name that `lib.rs` exports.
fn imports() -> Imports {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let (root, mut homes) = (code(&source.join("lib.rs")), BTreeMap::new());
    for export in root.split("pub use ").skip(1) {
        let (module, names) = export.split_once("::").unwrap();
        homes.extend(first_names(names).into_iter().map(|name| (name, module)));
    }
    let files = fs::read_dir(source).unwrap().map(|it| it.unwrap().path());
    let modules = files.map(|path| {
        let (name, code) = (path.file_stem().unwrap().to_str().unwrap(), code(&path));
        let named = code.split("crate::").skip(1).flat_map(first_names);
        // `run` is a module too, and a path means the module.
        let named = named.map(|it| {
            if it == "run" {
                it
            } else {
                homes.get(it).unwrap_or(&it)
            }
            .to_owned()
        });
        (
            name.to_owned(),
            named.filter(|it| it != name && !it.is_empty()).collect(),
        )
    });
    modules.collect()
}

/// All that `module` imports, and all that those import in turn.
fn reach<'a>(imports: &'a Imports, module: &'a str) -> BTreeSet<&'a str> {
    let (mut reached, mut waiting) = (BTreeSet::new(), vec![module]);
    while let Some(next) = waiting.pop() {
        let imported = imports.get(next).into_iter().flatten().map(String::as_str);
        waiting.extend(imported.filter(|it| reached.insert(*it)));
    }
    reached
}

#[test]
fn no_module_comes_back_to_itself() {
    let imports = imports();
    let mut in_circles: Vec<&String> = imports.keys().collect();
    in_circles.retain(|module| reach(&imports, module).contains(module.as_str()));
    assert!(in_circles.is_empty(), "{in_circles:?}");
}

#[test]
fn the_way_is_compile_check_measure_report() {
    let (imports, way) = (
        imports(),
        ["compile", "check", "measure", "report", "present"],
    );
    for (at, step) in way.iter().enumerate() {
        assert!(reach(&imports, "command").contains(step), "{step} is gone");
        for later in &way[at + 1..] {
            assert!(
                !reach(&imports, step).contains(later),
                "{step} imports {later}"
            );
        }
    }
}
