//! The generated `main` that calls a problem's function, and its arguments.

use std::{ffi::OsString, path::Path};

use warpbook_runtime::{Invocation, Recipe, SourceFile};

use crate::program::{Problem, case::Case, element::Element, function::Function, problem::Array};

/// The status with which `main` reports trouble that is the machine's.
pub(crate) const TROUBLE: i32 = 75;
/// The arguments before the arrays' bytes: the program's name, the file and the task.
const LEADING: usize = 3;

/// The functions that `card.h` puts its own in front of.
const WATCHED: [&str; 6] = [
    "__cudaRegisterFunction",
    "__cudaGetKernel",
    "__cudaLaunchKernel",
    "cudaLaunchKernel",
    "cudaLaunchKernelExC",
    "cudaGraphLaunch",
];

/// Where the function does its work.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Place {
    Cpu,
    Simulator,
    Card,
}

/// Adds a `main` that calls `function`. On the CPU, the task `make` calls the maker in its place.
pub(crate) fn add(recipe: &mut Recipe, problem: &Problem, function: &Function, place: Place) {
    let mut text = include_str!("../../harness/common.h").to_owned();
    text += match place {
        Place::Cpu => include_str!("../../harness/answer.h"),
        Place::Simulator => include_str!("../../harness/simulator.h"),
        Place::Card => include_str!("../../harness/card.h"),
    };
    for (element, header) in [
        (Element::F16, "cuda_fp16.h"),
        (Element::Bf16, "cuda_bf16.h"),
    ] {
        if problem.arrays.iter().any(|it| it.element == element) {
            text += &format!("#include <{header}>\n");
        }
    }
    let maker = problem.make.as_ref().filter(|_| place == Place::Cpu);
    text.extend(
        [function]
            .into_iter()
            .chain(maker)
            .map(|it| format!("{it};\n")),
    );

    text += "int main(int, char **warpbook_arguments) {\n    warpbook_main::arguments = warpbook_arguments;\n";
    for array @ Array {
        name,
        spelling,
        memory,
        ..
    } in &problem.arrays
    {
        // The simulator names an array after the variable that it is allocated through.
        text += &format!(
            "    {spelling} *{name} = nullptr;\n    \
             warpbook_main::add((void **)&{name}, warpbook_main::{memory:?}, warpbook_main::{});\n",
            usage(problem, array)
        );
    }
    if let Some(maker) = maker {
        text += &format!(
            "    if (warpbook_main::task_is(\"make\")) return {}, 0;\n",
            call(problem, maker)
        );
    }
    text += &format!(
        "    warpbook_main::run([&] {{ {}; }});\n}}\n",
        call(problem, function)
    );

    recipe
        .files
        .push(SourceFile::generated("Warpbook's main", "cpp", &text));
    if place == Place::Card {
        recipe.wrapped.extend(WATCHED.map(str::to_owned));
    }
}

fn usage(problem: &Problem, array: &Array) -> &'static str {
    let may_have_values = |place| {
        let mut cases = problem.cases.iter().chain([&problem.gpu]);
        problem.has_values(array) || cases.any(|it| it.files.contains_key(&place))
    };
    match problem.array(&array.name) {
        _ if !array.is_output => "Input",
        Some((place, _)) if may_have_values(place) => "Update",
        _ => "Output",
    }
}

fn call(problem: &Problem, function: &Function) -> String {
    let arguments = function.parameters.iter().map(|parameter| {
        if parameter.element().is_some() {
            return format!("({}){}", parameter.full_type(), parameter.name);
        }
        // The seed follows the dimensions.
        let place = problem.simulator.place(&parameter.name);
        let place =
            LEADING + problem.arrays.len() + place.unwrap_or(problem.simulator.dimensions.len());
        format!("warpbook_main::value<{}>({place})", parameter.full_type())
    });
    format!(
        "::{}({})",
        function.name,
        Vec::from_iter(arguments).join(", ")
    )
}

/// How to call a generated `main`. Only a maker needs the seed.
pub(crate) fn invocation(case: &Case, file: &Path, task: &str, seed: Option<u32>) -> Invocation {
    let bytes = case.layouts().into_iter().map(|it| it.bytes.to_string());
    let values = case.values.dimensions.iter().map(|(_, it)| it.to_string());
    let numbers = bytes.chain(values).chain(seed.map(|it| it.to_string()));
    silent(
        [file.into(), task.into()]
            .into_iter()
            .chain(numbers.map(OsString::from)),
    )
}

/// How to call the student's program, whether it has a `main` of its own or a generated one.
pub(crate) fn student_invocation(case: &Case, file: &Path, task: &str) -> Invocation {
    if !case.problem.is_whole_program {
        return invocation(case, file, task, None);
    }
    let parameters = case.problem.function.parameters.iter();
    silent(parameters.filter_map(|it| Some(case.values.get(&it.name)?.to_string().into())))
}

/// A call that neither reads our input nor writes to our output.
fn silent(arguments: impl Iterator<Item = OsString>) -> Invocation {
    let mut invocation = Invocation::default();
    invocation.name = "program".into();
    invocation.arguments = arguments.collect();
    invocation.input = Some(warpbook_runtime::Input::empty());
    invocation.capture = true;
    invocation
}
