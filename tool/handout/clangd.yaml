# Lets clangd read the stubs with no CUDA toolkit. Only editors use this file.
If:
  PathMatch: .*\.cuh?
CompileFlags:
  # Paths in the flags start from this folder.
  CompilationDatabase: .editor
  Add: [-xcuda, --cuda-host-only, -nocudainc, -nocudalib, -Iinclude, -includecuda_runtime.h]
Diagnostics:
  UnusedIncludes: None
---
If:
  PathMatch: (kernels|solutions)/nbody/compare/.*
CompileFlags:
  CompilationDatabase: .editor
  Add: [-I../chapters/nbody/compare]
Diagnostics:
  UnusedIncludes: None
