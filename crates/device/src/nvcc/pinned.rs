//! The release of nvcc that is fetched where none is installed.

use std::{env, path::PathBuf};

use crate::{
    Result,
    compiler::wheel::{Bundle, Wheel},
};

/// Where a wheel has its part of the toolkit.
const ROOT: &str = "nvidia/cu13";

fn with_bundle<T>(work: impl FnOnce(Bundle) -> T) -> T {
    work(Bundle {
        name: &format!("nvcc-13.4.92-{}", env::consts::ARCH),
        purpose: "nvcc 13.4.92, NVIDIA's compiler for whole programs (about 130 MB)",
        wheels: &TOOLKIT.map(Package::wheel),
    })
}

pub(super) fn is_cached() -> bool {
    with_bundle(|bundle| bundle.is_cached())
}

/// The compiler's file, fetched if need be.
pub(super) fn nvcc() -> Result<PathBuf> {
    Ok(with_bundle(|bundle| bundle.fetch())?
        .join(ROOT)
        .join("bin/nvcc"))
}

/// The folder of cuRAND's headers, fetched if need be.
pub(super) fn curand_headers() -> Result<PathBuf> {
    let wheel = Wheel {
        purpose: "cuRAND, for its headers (about 60 MB)",
        ..CURAND.wheel()
    };
    Ok(wheel.fetch()?.join(ROOT).join("include"))
}

struct Package {
    name: &'static str,
    x86_64: Build,
    aarch64: Build,
}

struct Build {
    /// Its folder on the server.
    folder: &'static str,
    platform: &'static str,
    sha256: &'static str,
}

impl Package {
    fn wheel(self) -> Wheel {
        let name = self.name;
        let Build {
            folder,
            platform,
            sha256,
        } = match env::consts::ARCH {
            "aarch64" => self.aarch64,
            _ => self.x86_64,
        };
        Wheel {
            name: format!("{name}-{}", env::consts::ARCH),
            purpose: "a part of nvcc",
            url: format!(
                "https://files.pythonhosted.org/packages/{folder}/{name}-py3-none-{platform}.whl"
            ),
            sha256: sha256.to_owned(),
        }
    }
}

const TOOLKIT: [Package; 7] = [
    Package {
        name: "nvidia_cuda_nvcc-13.4.92",
        x86_64: Build {
            folder: "5a/8c/19c959c7497421559575a6c574ba40e18981558bb8289ddd8ef043b98c54",
            platform: "manylinux2014_x86_64.manylinux_2_17_x86_64",
            sha256: "a1f3bfb27299e060b444d5df1f4bcd762501326cf0fd3141ed61756816ab9a0e",
        },
        aarch64: Build {
            folder: "ac/4c/3811a6606dd3af346c151049675b1ea232c9b15c97729f3e980b0b70fb06",
            platform: "manylinux2014_aarch64.manylinux_2_17_aarch64",
            sha256: "d6fc9f720c3b73b9e526f4c759dbc6581e1a300ba2c8191e3f0ed91c848a92c8",
        },
    },
    Package {
        name: "nvidia_nvvm-13.4.92",
        x86_64: Build {
            folder: "28/c9/6f50b170d6d6d55e5d8c30b773ea024bc4f4e8ce450904cbed12b47907c2",
            platform: "manylinux2010_x86_64.manylinux_2_12_x86_64",
            sha256: "e4c81cb321dd9743bcf871c5e7e8fecd7f05dea607944426e102bdda8d49e137",
        },
        aarch64: Build {
            folder: "98/5c/8a3321fce98670dda24014b4e227c75cc19fa0baae1ee7e3201eda071c57",
            platform: "manylinux2014_aarch64.manylinux_2_17_aarch64",
            sha256: "6b70f49442461c1b1033e599ff021676ea3d20840be1e7f92e1d6560daf08637",
        },
    },
    Package {
        name: "nvidia_cuda_crt-13.4.92",
        x86_64: Build {
            folder: "f0/70/d39914f4e88389484bd6a864eda44a31d3bd072e63338bead1a1d80e1f79",
            platform: "manylinux2014_x86_64.manylinux_2_17_x86_64",
            sha256: "731ce3de11df8add8306404417a1edaede225dbe27eb233aed37c8de9d4fe720",
        },
        aarch64: Build {
            folder: "a0/93/1dcfd39a49f5bd351775d32a8acf7d420245531fd8e5a241339e84fc4706",
            platform: "manylinux2014_aarch64.manylinux_2_17_aarch64",
            sha256: "212dbd6410b090f5c5b88e8671e44df5d43c591c12f232dae3197b137b616009",
        },
    },
    Package {
        name: "nvidia_cuda_runtime-13.4.92",
        x86_64: Build {
            folder: "98/8a/3431271f6344874b8f1ac03f16b3d679c91493f8da63f716160403e6d0a0",
            platform: "manylinux2014_x86_64.manylinux_2_17_x86_64",
            sha256: "9641f797da20ce1dd8e779b6e96d08cf9ba564cec8e8225458811ee26423f3a5",
        },
        aarch64: Build {
            folder: "51/3b/2c6e9d88efa7b3585572760bca5e7da83fa9e06098a9386c7b29c81c46b2",
            platform: "manylinux2014_aarch64.manylinux_2_17_aarch64",
            sha256: "bef071788589550ab02846fcbc732a2b88c2b16f2cd8a0f45d98e68e8c5fb0c8",
        },
    },
    Package {
        name: "nvidia_cuda_cccl-13.3.4.3.1",
        x86_64: Build {
            folder: "7b/b2/a048b57f2ee4c5ff27a329bd1c4c3fae34c84771ad0ebfea179034c8cf29",
            platform: "manylinux2014_x86_64.manylinux_2_17_x86_64",
            sha256: "48ba8e44a1162face51306d5bfd67604d9949be5acb9105dbb93734d2df8b3a4",
        },
        aarch64: Build {
            folder: "c8/21/d49f8fdb03bb4108b12291e8ff2b86491d42cd158d33c7a3a55870384114",
            platform: "manylinux2014_aarch64.manylinux_2_17_aarch64",
            sha256: "cd47e7823e3ab369a3e3df3a4c6dbb4cb02176cb85b251eec5f7c9cdfa528ec4",
        },
    },
    Package {
        name: "nvidia_cuda_profiler_api-13.4.92",
        x86_64: Build {
            folder: "03/18/336589eae3054a2ecd6c197899bde96e7b1abf74775264cdec29c1755210",
            platform: "manylinux2014_x86_64.manylinux_2_17_x86_64",
            sha256: "b6a29bfebcb18cd045e667a0cfc882258e4a78bb6b73b868a36f7f0d069e6c5c",
        },
        aarch64: Build {
            folder: "15/55/d19a3c0c45c30a6f1e6cf6204ecd35c16d705ba8a2b74147795759271da3",
            platform: "manylinux2014_aarch64.manylinux_2_17_aarch64",
            sha256: "01a0d4c5707fc448ddaf0b9ca2059fba9bab208089cc65cd8e448f1bbf52b8e6",
        },
    },
    Package {
        name: "nvidia_nvtx-13.4.92",
        x86_64: Build {
            folder: "1c/19/4d6cbaaa29622a5c24915c00b88d23a626d4962a8597be2e578c5a963bb6",
            platform: "manylinux1_x86_64.manylinux_2_5_x86_64",
            sha256: "6d14c3b7a91917892f0f54fca352acd315fbadcc92bdc616a9bc3f626e9f1e28",
        },
        aarch64: Build {
            folder: "28/23/e9534f457fd34d36b5637ccf0b0fb638e637e6a72f395d1e741492119513",
            platform: "manylinux2014_aarch64.manylinux_2_17_aarch64",
            sha256: "d256c3a0f2f5e82de0a529112c630a74744f138b3ce97c6f468f65ca40463c98",
        },
    },
];

const CURAND: Package = Package {
    name: "nvidia_curand-10.4.4.72",
    x86_64: Build {
        folder: "07/73/3ee8e5b4cb891401e603ffd3a59b35c6afe785fd2de123afe7c7029603dc",
        platform: "manylinux_2_27_x86_64",
        sha256: "25c3457ae7a224fdd484dab90b0fc5dc0e842fab5db3012afa4a5bd2af4eb7e5",
    },
    aarch64: Build {
        folder: "e8/9d/42faff77e90e5498eecb9b099894d5deea744b3d6b35e700dafd0381e07a",
        platform: "manylinux_2_27_aarch64",
        sha256: "53bef256d4362eb3d70c9c048a8d31bcf003f9dcade17720c73d3a494a7dcaa3",
    },
};
