//! A window on an X server of the test's own.

use std::{
    ffi::{CString, c_char, c_int, c_uint, c_ulong, c_void},
    io::{BufRead, BufReader},
    process::{Child, Command, Stdio},
    ptr::NonNull,
};

use libloading::os::unix::{Library, Symbol};
use wgpu::rwh::{
    DisplayHandle, HandleError, HasDisplayHandle, HasWindowHandle, WindowHandle, XlibDisplayHandle,
    XlibWindowHandle,
};

pub const SIZE: u32 = 64;

type Display = NonNull<c_void>;
type CreateWindow = unsafe extern "C" fn(
    Display,
    c_ulong,
    c_int,
    c_int,
    c_uint,
    c_uint,
    c_uint,
    c_ulong,
    c_ulong,
) -> c_ulong;

pub struct Window {
    display: Display,
    id: c_ulong,
    server: Child,
    xlib: Library,
}

// SAFETY: `XInitThreads` lets any thread use the display.
unsafe impl Sync for Window {}

impl Window {
    pub fn open() -> Self {
        // With `-terminate` the server also goes if this process crashes.
        let mut server = Command::new("Xvfb")
            .args("-displayfd 1 -nolisten tcp -terminate -screen 0 128x128x24".split(' '))
            .stdout(Stdio::piped())
            .spawn()
            .expect("there is an Xvfb; ./tests/run.sh installs one");
        let mut number = String::new();
        let mut printed = BufReader::new(server.stdout.as_mut().unwrap());
        printed.read_line(&mut number).unwrap();
        let number: u32 = number.trim().parse().expect("Xvfb names its display");
        let name = CString::new(format!(":{number}")).unwrap();

        // SAFETY: each function has the type that Xlib declares, and gets the display that it opened.
        unsafe {
            let xlib = Library::new("libX11.so.6").expect("./tests/run.sh installs Xlib");
            let init: Symbol<unsafe extern "C" fn() -> c_int> = find(&xlib, "XInitThreads");
            let open: Symbol<unsafe extern "C" fn(*const c_char) -> Option<Display>> =
                find(&xlib, "XOpenDisplay");
            let root: Symbol<unsafe extern "C" fn(Display) -> c_ulong> =
                find(&xlib, "XDefaultRootWindow");
            let create: Symbol<CreateWindow> = find(&xlib, "XCreateSimpleWindow");
            let map: Symbol<unsafe extern "C" fn(Display, c_ulong) -> c_int> =
                find(&xlib, "XMapWindow");
            let sync: Symbol<unsafe extern "C" fn(Display, c_int) -> c_int> = find(&xlib, "XSync");

            init();
            let display = open(name.as_ptr()).expect("Xvfb takes the connection");
            let id = create(display, root(display), 0, 0, SIZE, SIZE, 0, 0, 0);
            map(display, id);
            sync(display, 0);
            Self {
                display,
                id,
                server,
                xlib,
            }
        }
    }

    /// The colour at the window's corner, as `0xRRGGBB`.
    pub fn color(&self) -> c_ulong {
        const Z_PIXMAP: c_int = 2;
        type GetImage = unsafe extern "C" fn(
            Display,
            c_ulong,
            c_int,
            c_int,
            c_uint,
            c_uint,
            c_ulong,
            c_int,
        ) -> Option<NonNull<c_void>>;
        // SAFETY: as in `open`. The image of one pixel is leaked.
        unsafe {
            let image: Symbol<GetImage> = find(&self.xlib, "XGetImage");
            let pixel: Symbol<unsafe extern "C" fn(NonNull<c_void>, c_int, c_int) -> c_ulong> =
                find(&self.xlib, "XGetPixel");
            let image = image(self.display, self.id, 0, 0, 1, 1, !0, Z_PIXMAP).unwrap();
            pixel(image, 0, 0) & 0xff_ffff
        }
    }
}

/// # Safety
///
/// `T` is the function's type.
unsafe fn find<T>(xlib: &Library, name: &str) -> Symbol<T> {
    // SAFETY: by the caller's promise.
    unsafe { xlib.get(name.as_bytes()) }.unwrap()
}

impl Drop for Window {
    fn drop(&mut self) {
        // SAFETY: as in `open`. Whatever borrowed the window is gone.
        unsafe {
            find::<unsafe extern "C" fn(Display) -> c_int>(&self.xlib, "XCloseDisplay")(
                self.display,
            );
        }
        // The server ends with its last client, and takes its socket away.
        self.server.wait().unwrap();
    }
}

impl HasDisplayHandle for Window {
    fn display_handle(&self) -> Result<DisplayHandle<'_>, HandleError> {
        let raw = XlibDisplayHandle::new(Some(self.display), 0);
        // SAFETY: the display is open for as long as `self` lives.
        Ok(unsafe { DisplayHandle::borrow_raw(raw.into()) })
    }
}

impl HasWindowHandle for Window {
    fn window_handle(&self) -> Result<WindowHandle<'_>, HandleError> {
        // SAFETY: the window exists for as long as the display is open.
        Ok(unsafe { WindowHandle::borrow_raw(XlibWindowHandle::new(self.id).into()) })
    }
}
