//! What the tracker knows of a device's pipelines, images and render passes.

use std::sync::Arc;

use ash::vk;
use rustc_hash::{FxHashMap, FxHashSet};

use super::formats;
use crate::lock::Lock;

pub(crate) struct Objects {
    pipelines: Lock<FxHashMap<vk::Pipeline, Pipeline>>,
    formats: Lock<FxHashMap<vk::Image, vk::Format>>,
    /// `None` where the multiview feature is off, and so all render passes are such.
    single_view_passes: Option<Lock<FxHashSet<vk::RenderPass>>>,
}

#[derive(Default)]
struct Pipeline {
    entry_point: String,
    /// The program's name for it; or else, once it has been asked for, one made of the entry point.
    name: Option<Arc<str>>,
}

impl Objects {
    pub fn new(has_multiview: bool) -> Self {
        Self {
            pipelines: Lock::default(),
            formats: Lock::default(),
            single_view_passes: has_multiview.then(Lock::default),
        }
    }

    pub fn add_pipeline(&self, handle: vk::Pipeline, entry_point: String) {
        let name = None;
        self.pipelines
            .lock()
            .insert(handle, Pipeline { entry_point, name });
    }

    pub fn remove_pipeline(&self, handle: vk::Pipeline) {
        self.pipelines.lock().remove(&handle);
    }

    /// # Safety
    ///
    /// `info` is valid.
    pub unsafe fn note_name(&self, info: &vk::DebugUtilsObjectNameInfoEXT<'_>) {
        if info.object_type != vk::ObjectType::PIPELINE || info.object_handle == 0 {
            return;
        }
        // SAFETY: by the caller's promise.
        let name = unsafe { info.object_name_as_c_str() }.filter(|name| !name.is_empty());
        let name = name.map(|name| name.to_string_lossy().into());
        let handle = vk::Handle::from_raw(info.object_handle);
        self.pipelines.lock().entry(handle).or_default().name = name;
    }

    /// Unnamed pipelines often share an entry point, so all but the first get a number.
    pub fn pipeline_name(&self, handle: vk::Pipeline) -> Option<Arc<str>> {
        let mut pipelines = self.pipelines.lock();
        let pipeline = pipelines.get(&handle)?;
        if pipeline.name.is_some() || pipeline.entry_point.is_empty() {
            return pipeline.name.clone();
        }
        let taken: FxHashSet<_> = pipelines
            .values()
            .filter_map(|it| it.name.as_deref())
            .collect();
        let numbered = (2..).map(|number| format!("{} ({number})", pipeline.entry_point));
        let mut names = [pipeline.entry_point.clone()].into_iter().chain(numbered);
        let name = names.find(|name| !taken.contains(&**name)).map(Arc::from);
        pipelines.get_mut(&handle)?.name.clone_from(&name);
        name
    }

    pub fn add_image(&self, handle: vk::Image, format: vk::Format) {
        self.formats.lock().insert(handle, format);
    }

    pub fn remove_image(&self, handle: vk::Image) {
        self.formats.lock().remove(&handle);
    }

    /// The bytes in these regions of an image. A swapchain's images are not known.
    pub fn bytes_in(
        &self,
        image: vk::Image,
        regions: impl Iterator<Item = (vk::ImageSubresourceLayers, vk::Extent3D)>,
    ) -> Option<u64> {
        let format = *self.formats.lock().get(&image)?;
        regions
            .map(|(part, extent)| formats::copied_bytes(format, &part, extent))
            .sum()
    }

    pub fn note_render_pass(&self, pass: vk::RenderPass, is_single_view: bool) {
        if let Some(passes) = &self.single_view_passes {
            if is_single_view {
                passes.lock().insert(pass);
            } else {
                passes.lock().remove(&pass);
            }
        }
    }

    /// True too for one that was made out of our sight.
    pub fn may_be_multiview(&self, pass: vk::RenderPass) -> bool {
        self.single_view_passes
            .as_ref()
            .is_some_and(|passes| !passes.lock().contains(&pass))
    }
}
