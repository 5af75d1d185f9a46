//! Scopes on wgpu's encoders and passes.

use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;

use super::{VERSION, compat, driver::WgpuDriver, wgpu};
use crate::{
    Color, Timing,
    api::recorder::raw_recorder,
    backend::wgpu::{seen, tag},
    current::{self, Commands, Key, KeyPin, LabelStyle, Nesting, Place},
    gpu::Driver,
    hub::{Reach, Token},
};

/// The part of `Commands` that is the same for all three.
macro_rules! shared_commands {
    ($kind:ident, $number:literal) => {
        type Driver = WgpuDriver;

        #[inline]
        fn place(&self) -> Place {
            Place::$kind(Key(FxBuildHasher.hash_one((VERSION << 8 | $number, self))))
        }

        #[inline]
        fn label_style(&self, driver: Option<&WgpuDriver>) -> LabelStyle {
            let mut style = driver.map_or_else(seen::likely_style, WgpuDriver::style);
            if matches!(self.place(), Place::Pass(_)) {
                style.nesting = Nesting::Plain;
            }
            style
        }

        #[inline(always)]
        fn push_label(&mut self, text: &mut String, color: Color, style: LabelStyle) {
            self.push_debug_group(with_color(text, color, style));
        }

        #[inline(always)]
        fn push_timed_label(
            &mut self,
            driver: &WgpuDriver,
            text: &mut String,
            color: Color,
            slot: u32,
        ) -> bool {
            let Some(number) = driver.host_queries().and_then(|host| host.number_of(slot)) else {
                return false;
            };
            tag::push_color_and_timestamp(text, color, number);
            self.push_debug_group(text);
            true
        }

        #[inline]
        fn pop_label(&mut self) {
            self.pop_debug_group();
        }

        fn insert_label(&mut self, text: &mut String, color: Color, style: LabelStyle) {
            self.insert_debug_marker(with_color(text, color, style));
        }

        #[inline(always)]
        fn write_timestamp(&mut self, driver: &WgpuDriver, slot: u32) {
            let in_pass = matches!(self.place(), Place::Pass(_));
            driver.timestamp(slot, in_pass, |set, index| {
                Self::write_timestamp(self, set, index)
            });
        }

        fn watch(&mut self, token: Token) {
            self.on_submitted_work_done(move || complete(token));
        }
    };
}

macro_rules! pass_commands {
    ($number:literal) => {
        shared_commands!(Pass, $number);

        fn begin_statistics(&mut self, driver: &WgpuDriver, slot: u32) {
            if let Some((set, index)) = driver.statistics_query(slot) {
                self.begin_pipeline_statistics_query(set, index);
            }
        }

        fn end_statistics(&mut self) {
            self.end_pipeline_statistics_query();
        }
    };
}

impl Commands for wgpu::CommandEncoder {
    shared_commands!(Encoder, 0);

    fn pin_key(&self) -> KeyPin {
        compat::pin_encoder(self)
    }

    #[inline(always)]
    fn timestamp_slots(&self, driver: &WgpuDriver, _: Option<bool>) -> Result<u32, Timing> {
        one_slot_if(driver.facts().capabilities.encoder_timers)
    }
}

impl Commands for wgpu::ComputePass<'_> {
    pass_commands!(1);

    #[inline(always)]
    fn timestamp_slots(&self, driver: &WgpuDriver, _: Option<bool>) -> Result<u32, Timing> {
        one_slot_if(driver.facts().capabilities.in_pass_timers)
    }
}

impl Commands for wgpu::RenderPass<'_> {
    pass_commands!(2);

    /// A timestamp takes one query for each view, of which wgpu resets only the first.
    #[inline(always)]
    fn timestamp_slots(&self, driver: &WgpuDriver, multiview: Option<bool>) -> Result<u32, Timing> {
        let capabilities = &driver.facts().capabilities;
        if !capabilities.in_render_pass_timers.is_available() {
            return one_slot_if(capabilities.in_pass_timers).and(Err(Timing::Tiled));
        }
        match multiview {
            _ if driver.max_views() == 1 => Ok(1),
            Some(false) => Ok(1),
            // Nearly always a single view. If not, the queries are there, and the host reset them.
            None if driver.facts().capabilities.host_reset.is_available() => Ok(driver.max_views()),
            _ => Err(Timing::Multiview),
        }
    }
}

raw_recorder!(
    wgpu::CommandEncoder,
    |this| this,
    fn expect_pass(&self) {
        current::pass::expect_on(self);
    }
);
raw_recorder!(
    wgpu::ComputePass<'_>,
    |this| this,
    fn begin_pass(&mut self) {
        current::pass::begin(self);
    }
);
raw_recorder!(
    wgpu::RenderPass<'_>,
    |this| this,
    fn begin_pass(&mut self) {
        current::pass::begin(self);
    }
);

#[inline]
fn one_slot_if(timers: crate::Support) -> Result<u32, Timing> {
    if timers.is_available() {
        Ok(1)
    } else {
        Err(Timing::Unsupported)
    }
}

#[inline(always)]
fn with_color(text: &mut String, color: Color, style: LabelStyle) -> &str {
    if style.tagged {
        tag::push_color(text, color);
    }
    text
}

/// Runs inside one of the program's own calls to `poll` or `submit`, with no lock of wgpu's held.
fn complete(token: Token) {
    if let Some(hub) = token.hub()
        && let Some(driver) = hub.driver_as::<WgpuDriver>()
    {
        driver.complete(token);
        hub.nudge(Reach::Submit);
    }
}
