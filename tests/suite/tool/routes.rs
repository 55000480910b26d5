//! A handout's container and notebooks. `python/tests` runs a notebook.

use serde_json::Value;

use super::{Folder, assert_has};

/// The first line of each cell that checks a stage.
fn checks(book: &Folder, chapter: &str) -> Vec<String> {
    let text = book.read(&format!("notebooks/{chapter}.ipynb"));
    let notebook: Value = serde_json::from_str(&text).unwrap();
    let cells = notebook["cells"].as_array().unwrap().iter();
    let lines = cells.map(|cell| cell["source"][0].as_str().unwrap());
    let stages = lines.filter_map(|line| line.strip_prefix("%%check "));
    stages.map(|it| it.trim().to_owned()).collect()
}

#[test]
fn they_come_only_when_asked_for_and_then_stay() {
    let book = Folder::workbook("--chapters basics/guard");
    for file in ["Dockerfile", ".devcontainer", "notebooks", "wheels"] {
        assert!(!book.path(file).exists(), "{file}");
    }
    let said = book.succeeds("update --container --notebooks");
    assert_has(&said, "copy Warpbook's wheels");
    assert_eq!(checks(&book, "basics"), ["basics/guard"]);

    book.succeeds("update --chapters basics/elements,matmul/naive");
    assert_eq!(checks(&book, "basics"), ["basics/elements", "basics/guard"]);
    assert_eq!(checks(&book, "matmul"), ["matmul/naive"]);
    let wanted = format!("warpbook=={}", env!("CARGO_PKG_VERSION"));
    assert_has(&book.read("Dockerfile"), &wanted);
}

#[test]
fn a_students_notebook_and_an_instructors_dockerfile_are_kept() {
    let book = Folder::empty();
    book.write("Dockerfile", "mine");
    let outcome = book.run("init . --chapters basics/guard --container --notebooks");
    assert_has(&outcome.stderr, "Dockerfile was there");
    book.write("notebooks/basics.ipynb", "my work");
    let said = book.succeeds("update --chapters basics");
    assert_has(&said, "kept     notebooks/basics.ipynb");
    assert_eq!(book.read("Dockerfile"), "mine");
    assert_eq!(book.read("notebooks/basics.ipynb"), "my work");
}

#[test]
fn the_dockerfile_checks_stages_that_exist_and_the_devcontainer_finds_it() {
    let book = Folder::workbook("--container");
    let dockerfile = book.read("Dockerfile");
    let checks = Vec::from_iter(dockerfile.split("warpbook chapter ").skip(1));
    assert_eq!(checks.len(), 2);
    for check in checks {
        let words = Vec::from_iter(check.split_whitespace());
        book.succeeds(&format!("file {}/{}", words[0], words[2]));
    }
    let settings = book.read(".devcontainer/devcontainer.json");
    let settings: Value = serde_json::from_str(&settings).unwrap();
    let named = settings["build"]["dockerfile"].as_str().unwrap();
    assert_eq!(book.read(&format!(".devcontainer/{named}")), dockerfile);
    let user = settings["remoteUser"].as_str().unwrap();
    assert_has(&dockerfile, &format!("USER {user}\n"));
}
