//! What a managed cluster changes in an entry, and would change again if it were put back.
//!
//! GKE Autopilot adds to the namespace selector as the entry is written. Other platforms do so a
//! moment later, from a controller.

use std::collections::BTreeMap;

use super::{object::Snapshot, plan::Content};

/// An edit is undone twice, in case a person made it.
const SIGHTINGS: u32 = 3;

/// [`Content::amended`] for entries that were `sent` and came back as `stored`.
pub(super) fn between(sent: &Content, stored: &Content) -> BTreeMap<String, String> {
    let digests = sent.entries.iter().filter_map(|entry| {
        let stored = stored.entries.iter().find(|it| it.name() == entry.name())?;
        Some((stored.digest(), sent.digest_of(entry)))
    });
    digests.filter(|(stored, sent)| stored != sent).collect()
}

/// By path, the last addition to its namespace selector that someone else made.
#[derive(Default)]
pub(super) struct RepeatedEdits(BTreeMap<String, Edit>);

struct Edit {
    digest: String,
    /// Of the configuration, when the edit was last seen.
    generation: Option<i64>,
    sightings: u32,
}

impl RepeatedEdits {
    /// What is registered, with each addition that keeps coming back counted as an amendment.
    pub fn accept(&mut self, Snapshot { object, content }: &Snapshot) -> Content {
        self.0.retain(|path, _| content.written.contains_key(path));
        let (mut accepted, generation) = (content.clone(), object.metadata.generation);
        for entry in &content.entries {
            let Some((path, written)) =
                entry.path().and_then(|it| content.written.get_key_value(it))
            else {
                continue;
            };
            if content.digest_of(entry) == *written
                || !entry.with_shorter_selectors().any(|it| content.digest_of(&it) == *written)
            {
                continue;
            }
            let digest = entry.digest();
            let earlier = self.0.get(path).filter(|edit| edit.digest == digest);
            let sightings =
                earlier.map_or(1, |edit| edit.sightings + u32::from(edit.generation != generation));
            if sightings >= SIGHTINGS {
                accepted.amended.insert(digest.clone(), written.clone());
            }
            self.0.insert(path.clone(), Edit { digest, generation, sightings });
        }
        accepted
    }
}
