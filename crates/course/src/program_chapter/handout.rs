//! The part of a program chapter that students may have.

use std::collections::BTreeMap;

use anyhow::Result;
use toml::{Table, Value};

use super::{Files, ProgramChapter};

impl ProgramChapter {
    /// The chapter's own files with only the `released` stages, with stubs in the place of their
    /// solutions, and with no trace of the hidden cases. Comments in `chapter.toml` go too.
    pub fn for_students(
        &self,
        files: &Files,
        released: &[String],
    ) -> Result<BTreeMap<String, Vec<u8>>> {
        let folder = format!("chapters/{}", self.chapter.name);
        let mut table: Table = self.text.parse()?;
        for key in ["problem", "goal"] {
            if let Some(Value::Array(entries)) = table.get_mut(key) {
                entries.retain_mut(|entry| keep_released(entry, released));
            }
        }

        let mut wanted = vec!["problem.cu".to_owned()];
        let problems = table.get_mut("problem").and_then(Value::as_array_mut);
        for problem in problems.into_iter().flatten() {
            if let Some(Value::Array(cases)) = problem.get_mut("cases") {
                cases.retain(|case| case.get("hidden") != Some(&Value::Boolean(true)));
            }
            let cases = problem
                .get("cases")
                .and_then(Value::as_array)
                .into_iter()
                .flatten();
            let entries = cases
                .chain(problem.get("gpu"))
                .filter_map(Value::as_table)
                .flatten();
            let is_array = |name: &str| problem.get("arrays").and_then(|it| it.get(name)).is_some();
            let named = entries.filter(|(name, _)| is_array(name));
            wanted.extend(named.filter_map(|(_, file)| Some(file.as_str()?.to_owned())));
        }

        let mut public = BTreeMap::from([(
            format!("{folder}/chapter.toml"),
            toml::to_string(&table)?.into(),
        )]);
        for path in wanted.iter().map(|file| format!("{folder}/{file}")) {
            public.extend(files.get(&path).map(|bytes| (path, bytes.to_vec())));
        }
        let stages = self
            .chapter
            .exercises()
            .into_iter()
            .filter(|it| released.contains(&it.name));
        for solution in stages.filter_map(|it| it.solution()) {
            public.insert(
                format!("solutions/{}", solution.path),
                solution.stub().into(),
            );
        }
        Ok(public)
    }
}

/// Takes the other stages out of a problem or a goal, and says whether it still has any.
fn keep_released(entry: &mut Value, released: &[String]) -> bool {
    let Some(Value::Array(stages)) = entry.get_mut("stages") else {
        return true;
    };
    stages.retain(|stage| released.iter().any(|it| stage.as_str() == Some(it)));
    !stages.is_empty()
}
