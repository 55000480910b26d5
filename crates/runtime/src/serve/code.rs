//! The runtime's return codes, with the names and words that NVIDIA's runtime gives them.

macro_rules! codes {
    ($($name:ident = $number:literal, $text:literal;)*) => {
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
        pub enum Code {
            #[default]
            Success = 0,
            $($name = $number),*
        }

        pub const ALL: &[(Code, &str, &str)] = &[
            (Code::Success, "cudaSuccess", "no error"),
            $((Code::$name, concat!("cudaError", stringify!($name)), $text)),*
        ];
    };
}

codes! {
    InvalidValue = 1, "invalid argument";
    MemoryAllocation = 2, "out of memory";
    InvalidConfiguration = 9, "invalid configuration argument";
    InvalidPitchValue = 12, "invalid pitch argument";
    InvalidSymbol = 13, "invalid device symbol";
    InvalidMemcpyDirection = 21, "invalid copy direction for memcpy";
    InvalidDeviceFunction = 98, "invalid device function";
    InvalidDevice = 101, "invalid device ordinal";
    PeerAccessUnsupported = 217, "peer access is not supported between these two devices";
    InvalidResourceHandle = 400, "invalid resource handle";
    IllegalState = 401, "the operation cannot be performed in the present state";
    SymbolNotFound = 500, "named symbol not found";
    NotReady = 600, "device not ready";
    IllegalAddress = 700, "an illegal memory access was encountered";
    PeerAccessAlreadyEnabled = 704, "peer access is already enabled";
    PeerAccessNotEnabled = 705, "peer access has not been enabled";
    Assert = 710, "device-side assert triggered";
    HostMemoryAlreadyRegistered = 712, "part or all of the requested memory range is already mapped";
    HostMemoryNotRegistered = 713, "pointer does not correspond to a registered memory region";
    MisalignedAddress = 716, "misaligned address";
    LaunchFailure = 719, "unspecified launch failure";
    CooperativeLaunchTooLarge = 720, "too many blocks in cooperative launch";
    NotPermitted = 800, "operation not permitted";
    NotSupported = 801, "operation not supported";
    StreamCaptureUnsupported = 900, "operation not permitted when stream is capturing";
    StreamCaptureInvalidated = 901, "operation failed due to a previous error during capture";
    StreamCaptureMerge = 902, "operation would result in a merge of separate capture sequences";
    StreamCaptureUnmatched = 903, "capture was not ended in the same stream as it began";
    StreamCaptureUnjoined = 904, "capturing stream has unjoined work";
    StreamCaptureIsolation = 905, "dependency created on uncaptured work in another stream";
    StreamCaptureImplicit = 906, "operation would make the legacy stream depend on a capturing blocking stream";
    CapturedEvent = 907, "operation not permitted on an event last recorded in a capturing stream";
    StreamCaptureWrongThread = 908, "attempt to terminate a thread-local capture sequence from another thread";
    GraphExecUpdateFailure = 910, "the graph update was not performed because it included changes which violated constraints specific to instantiated graph update";
    InvalidClusterSize = 912, "a kernel launch error has occurred due to cluster misconfiguration";
}

impl Code {
    pub fn name(self) -> &'static str {
        let found = ALL.iter().find(|(code, ..)| *code == self);
        found.map_or("", |(_, name, _)| name)
    }
}
