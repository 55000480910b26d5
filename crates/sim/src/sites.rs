//! Short numbers for the source lines of all the modules that a machine has run.

use crate::Site;
use std::collections::HashMap;

/// The number of a [`Site`]. The default stands for none.
#[derive(Clone, Copy, Debug, Default, bytemuck::Zeroable)]
pub struct SiteId(u32);

#[derive(Debug, Default)]
pub struct Sites {
    sites: Vec<Site>,
    ids: HashMap<Site, SiteId>,
}

impl Sites {
    pub fn id(&mut self, site: Option<&Site>) -> SiteId {
        let Some(site) = site else {
            return SiteId::default();
        };
        *self.ids.entry(site.clone()).or_insert_with(|| {
            self.sites.push(site.clone());
            SiteId(self.sites.len() as u32)
        })
    }

    pub fn get(&self, id: SiteId) -> Option<Site> {
        self.sites.get(id.0.checked_sub(1)? as usize).cloned()
    }
}
