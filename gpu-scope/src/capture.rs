//! `GPU_SCOPE_CAPTURE`: has RenderDoc capture the work of the first scope with that name.

use std::sync::{
    Arc, LazyLock, Weak,
    atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed},
};

use crate::{gpu::Driver, lock::Lock, warn::warn_once};

static WANTED: LazyLock<Option<String>> = LazyLock::new(|| {
    std::env::var("GPU_SCOPE_CAPTURE")
        .ok()
        .filter(|name| !name.is_empty())
});
static STARTED: AtomicBool = AtomicBool::new(false);
static ACTIVE: Lock<Weak<Capture>> = Lock::new(Weak::new());
/// For the scope that started the capture, which may end on any thread.
static HELD: Lock<Option<Arc<Capture>>> = Lock::new(None);
/// RenderDoc's key for the latest device, for scopes that have no profiler. 0 lets it choose.
static TARGET: AtomicUsize = AtomicUsize::new(0);

/// Ends when the scope and every recorder with work inside it have let go.
#[derive(Debug)]
pub(crate) struct Capture {
    api: renderdoc::Api,
    target: usize,
}

impl Capture {
    /// Whether any scope might start a capture.
    pub fn is_requested() -> bool {
        WANTED.is_some()
    }

    /// Returns whether a capture has started, which lasts at least until `release`. Only the first call
    /// starts one.
    #[cold]
    pub fn start(driver: Option<&dyn Driver>) -> bool {
        !STARTED.swap(true, Relaxed) && Self::start_now(driver)
    }

    pub fn is_wanted_for(name: &str) -> bool {
        WANTED.as_deref() == Some(name)
    }

    /// For the scope that started the capture, as it ends.
    #[cold]
    pub fn release() {
        // Ending the capture is slow, and is not to happen under the lock.
        let capture = HELD.lock().take();
        drop(capture);
    }

    /// Has the recorders that were submitted let go, so that no later work gets into the capture.
    #[cold]
    pub fn end_if_submitted(driver: Option<&dyn Driver>) {
        if Self::active().is_some()
            && !std::thread::panicking()
            && let Some(driver) = driver
        {
            driver.release_submitted();
        }
    }

    pub fn active() -> Option<Arc<Self>> {
        ACTIVE.lock().upgrade()
    }

    fn start_now(driver: Option<&dyn Driver>) -> bool {
        let Some(api) = renderdoc::Api::attached() else {
            warn_once!(
                "GPU_SCOPE_CAPTURE is set, but RenderDoc is not attached; \
                 start the program from RenderDoc or with `renderdoccmd capture`"
            );
            return false;
        };
        let aimed = driver.map_or_else(|| TARGET.load(Relaxed), Driver::capture_target);
        // The device may be gone by now.
        let targets = [aimed, 0];
        let target = targets.into_iter().find(|&target| api.start(target));
        let target = target.unwrap_or_default();
        let capture = Arc::new(Self { api, target });
        *ACTIVE.lock() = Arc::downgrade(&capture);
        *HELD.lock() = Some(capture);
        true
    }
}

impl Drop for Capture {
    fn drop(&mut self) {
        if !self.api.end(self.target) {
            warn_once!("RenderDoc could not finish the capture");
        }
    }
}

/// Names the device to capture: by its Vulkan instance's dispatch table, its OpenGL context or its
/// `ID3D12Device`. Left to choose, RenderDoc may take another API that wgpu has started beside it.
pub(crate) fn aim_at(target: usize) {
    TARGET.store(target, Relaxed);
}

pub(crate) fn renderdoc_is_attached() -> bool {
    renderdoc::Api::attached().is_some()
}

#[cfg(any(windows, target_os = "linux", target_os = "android"))]
#[allow(unsafe_code)]
mod renderdoc {
    use std::ptr::{null_mut, without_provenance_mut};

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

        /// Says whether a capture is now under way.
        pub fn start(&self, target: usize) -> bool {
            let calls = self.0.StartFrameCapture.zip(self.0.IsFrameCapturing);
            // SAFETY: RenderDoc only looks the handles up. Null means any device or any window.
            calls.is_some_and(|(start, is_capturing)| unsafe {
                start(without_provenance_mut(target), null_mut());
                is_capturing() == 1
            })
        }

        pub fn end(&self, target: usize) -> bool {
            let target = without_provenance_mut(target);
            // SAFETY: as in `start`.
            self.0
                .EndFrameCapture
                .is_some_and(|end| unsafe { end(target, null_mut()) } == 1)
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

        pub fn start(&self, _target: usize) -> bool {
            match *self {}
        }

        pub fn end(&self, _target: usize) -> bool {
            match *self {}
        }
    }
}
