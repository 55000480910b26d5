//! A line of help for the compile errors that beginners meet most. NVRTC and nvcc word them alike.

/// Words of the compiler's message, and what usually mends it. The first that fits is used.
const CURES: &[(&str, &str)] = &[
    (
        "expected a \";\"",
        "End each statement with `;`. The one that lacks it is often on the line before.",
    ),
    (
        "expected a \")\"",
        "Give every `(` its `)`; the three parts of a `for` are parted by `;`.",
    ),
    ("expected a \"]\"", "Give every `[` its `]`."),
    (
        "expected a \"(\"",
        "C++ wants parentheses: `if (i < n)`, and `for (int i = 0; i < n; i++)`.",
    ),
    (
        "expected a statement",
        "Look for a `;` right after `if (...)`, or for an `else` after several statements that have no braces.",
    ),
    (
        "expected a declaration",
        "A `}` too many has probably ended the function before this line.",
    ),
    (
        "uint3",
        "`threadIdx` and `blockIdx` hold three numbers each: choose one with `.x`, `.y` or `.z`.",
    ),
    (
        "dim3",
        "`blockDim` and `gridDim` hold three numbers each: choose one with `.x`, `.y` or `.z`.",
    ),
    (
        "must be a modifiable lvalue",
        "What is `const`, such as an input array, cannot be changed; to compare, write `==`.",
    ),
    (
        "pointer-to-object type",
        "A pointer takes one index, so write `a[row * columns + column]` and not `a[row][column]`.",
    ),
    (
        "integral or unscoped enum type",
        "An index, and both sides of `%`, must be integers; to add elements, write `a[i] + b[i]`.",
    ),
    (
        "function \"atomic",
        "An atomic takes an address and a value of the same type, as in `atomicAdd(&bins[i], 1u)`.",
    ),
    (
        "function \"__shfl",
        "A shuffle takes a mask, a value and a lane or distance, as in `__shfl_down_sync(0xffffffff, sum, 16)`.",
    ),
    (
        "must have a constant value",
        "An array's size must be known when the file is compiled: use a number or a `constexpr`.",
    ),
    (
        "initializer not allowed for __shared__",
        "Declare it with no value, let the threads set it, and then call `__syncthreads()`.",
    ),
    (
        "return value type does not match",
        "A kernel returns nothing: store the result in the output array, and leave with `return;`.",
    ),
    (
        "has already been declared",
        "To change a variable, leave out its type; for a second one, choose another name.",
    ),
    (
        "cannot cast away const",
        "Keep the `const` in the cast, as in `reinterpret_cast<const float4*>(a)`.",
    ),
    (
        "cannot be assigned to an entity of type",
        "A type with `*` is a whole array, and `a[i]` is one of its elements; both sides must be alike.",
    ),
    (
        "cannot be used to initialize an entity of type",
        "`a[i]` is an element and `&a[i]` its address; a pointer to another type needs a cast, such as `(const float4*)a`.",
    ),
    (
        "no suitable constructor exists to convert",
        "To load four floats at once, cast their address: `*(const float4*)&a[i]`.",
    ),
    (
        "operand types are: float4",
        "A `float4` has no arithmetic of its own: work on `.x`, `.y`, `.z` and `.w` one by one.",
    ),
    (
        "of apparent call must have",
        "An array's index goes in square brackets, and a product needs its `*`.",
    ),
    (
        "must have class type",
        "A pointer has no members and knows no length: choose an element first, as in `bodies[i].x`.",
    ),
    ("\"cout\"", "A kernel prints with `printf(\"%d\\n\", i)`."),
    (
        "device-side kernel launch",
        "Remove the launch: Warpbook launches the kernel for you.",
    ),
];

/// CUDA's own names that are most often mistyped.
const BUILT_IN: [&str; 20] = [
    "threadIdx",
    "blockIdx",
    "blockDim",
    "gridDim",
    "warpSize",
    "__syncthreads",
    "__syncwarp",
    "__shared__",
    "atomicAdd",
    "__shfl_sync",
    "__shfl_up_sync",
    "__shfl_down_sync",
    "__shfl_xor_sync",
    "__ballot_sync",
    "cudaMalloc",
    "cudaMemcpy",
    "cudaMemcpyHostToDevice",
    "cudaMemcpyDeviceToHost",
    "cudaFree",
    "cudaDeviceSynchronize",
];

/// The help for an error, or nothing. `details` are the lines that the compiler printed below it.
pub fn for_error(message: &str, details: &str) -> String {
    let undefined = message.strip_prefix("identifier \"");
    if let Some(name) = undefined.and_then(|it| it.strip_suffix("\" is undefined")) {
        return for_undefined(name);
    }
    let operands = details.lines().find(|it| it.contains("operand types are"));
    let said = [message, operands.unwrap_or_default()].concat();
    let known = CURES.iter().find(|(words, _)| said.contains(words));
    known.map_or("", |(_, cure)| cure).to_owned()
}

fn for_undefined(name: &str) -> String {
    // The warp functions of old tutorials have since gained `_sync`.
    let modern = format!("{name}_sync");
    if BUILT_IN.contains(&modern.as_str()) {
        return format!(
            "Today it is `{modern}`, whose first argument is a mask such as 0xffffffff."
        );
    }
    let plain = |name: &str| name.replace('_', "").to_lowercase();
    let distance = |known: &&str| strsim::osa_distance(&plain(name), &plain(known));
    match BUILT_IN
        .into_iter()
        .min_by_key(distance)
        .filter(|it| distance(it) <= 1)
    {
        Some(meant) => format!("Did you mean `{meant}`? Capitals and underscores count."),
        None => format!(
            "Check the spelling, and declare `{name}` with its type before this line. A variable \
             ends with the braces or the loop that it is declared in."
        ),
    }
}
