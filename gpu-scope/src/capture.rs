//! `GPU_SCOPE_CAPTURE`: has RenderDoc capture the work of the first scope with that name.

use std::sync::{
    Arc, LazyLock, Weak,
    atomic::{AtomicBool, Ordering::Relaxed},
};

use crate::{lock::Lock, warn::warn_once};

static WANTED: LazyLock<Option<String>> = LazyLock::new(|| {
    std::env::var("GPU_SCOPE_CAPTURE")
        .ok()
        .filter(|name| !name.is_empty())
});
static STARTED: AtomicBool = AtomicBool::new(false);
static ACTIVE: Lock<Weak<Capture>> = Lock::new(Weak::new());

/// Ends when the scope and every recorder with work inside it have let go.
#[derive(Debug)]
pub(crate) struct Capture(renderdoc::Api);

impl Capture {
    #[inline]
    pub fn start_if_named(name: &str) -> Option<Arc<Self>> {
        WANTED
            .as_deref()
            .filter(|wanted| *wanted == name)
            .and_then(|_| Self::start())
    }

    pub fn active() -> Option<Arc<Self>> {
        ACTIVE.lock().upgrade()
    }

    #[cold]
    fn start() -> Option<Arc<Self>> {
        if STARTED.swap(true, Relaxed) {
            return None;
        }
        let Some(api) = renderdoc::Api::attached() else {
            warn_once!(
                "GPU_SCOPE_CAPTURE is set, but RenderDoc is not attached; \
                 start the program from RenderDoc or with `renderdoccmd capture`"
            );
            return None;
        };
        api.start();
        let capture = Arc::new(Self(api));
        *ACTIVE.lock() = Arc::downgrade(&capture);
        Some(capture)
    }
}

impl Drop for Capture {
    fn drop(&mut self) {
        if !self.0.end() {
            warn_once!("RenderDoc could not finish the capture");
        }
    }
}

pub(crate) fn renderdoc_is_attached() -> bool {
    renderdoc::Api::attached().is_some()
}

#[cfg(any(windows, target_os = "linux", target_os = "android"))]
#[allow(unsafe_code)]
mod renderdoc {
    use std::ptr::null_mut;

    use renderdoc_sys as sys;

    #[derive(Debug)]
    pub(super) struct Api(sys::RENDERDOC_API_1_0_0);

    impl Api {
        pub fn attached() -> Option<Self> {
            let library = loaded_library()?;
            let mut table = null_mut();
            // SAFETY: RenderDoc exports this symbol with this type. On success it points `table` at
            // its functions, which stay valid because it never unloads from a program.
            unsafe {
                let get = (*library
                    .get::<sys::pRENDERDOC_GetAPI>(b"RENDERDOC_GetAPI\0")
                    .ok()?)?;
                (get(sys::eRENDERDOC_API_Version_1_0_0, &raw mut table) == 1)
                    .then(|| Self(*table.cast::<sys::RENDERDOC_API_1_0_0>()))
            }
        }

        pub fn start(&self) {
            if let Some(start) = self.0.StartFrameCapture {
                // SAFETY: null handles are documented to mean any device and any window.
                unsafe { start(null_mut(), null_mut()) }
            }
        }

        pub fn end(&self) -> bool {
            // SAFETY: as in `start`.
            self.0
                .EndFrameCapture
                .is_some_and(|end| unsafe { end(null_mut(), null_mut()) } == 1)
        }
    }

    #[cfg(windows)]
    fn loaded_library() -> Option<libloading::Library> {
        libloading::os::windows::Library::open_already_loaded("renderdoc.dll")
            .ok()
            .map(Into::into)
    }

    #[cfg(not(windows))]
    fn loaded_library() -> Option<libloading::Library> {
        use libloading::os::unix::{Library, RTLD_NOW};
        const RTLD_NOLOAD: std::ffi::c_int = 4;
        let android = cfg!(target_os = "android");
        let name = if android {
            "libVkLayer_GLES_RenderDoc.so"
        } else {
            "librenderdoc.so"
        };
        // SAFETY: with RTLD_NOLOAD only a library that is loaded already opens, so no code runs.
        unsafe { Library::open(Some(name), RTLD_NOW | RTLD_NOLOAD) }
            .ok()
            .map(Into::into)
    }
}

/// RenderDoc does not exist on other systems.
#[cfg(not(any(windows, target_os = "linux", target_os = "android")))]
mod renderdoc {
    #[derive(Debug)]
    pub(super) enum Api {}

    impl Api {
        pub fn attached() -> Option<Self> {
            None
        }

        pub fn start(&self) {}

        pub fn end(&self) -> bool {
            match *self {}
        }
    }
}
