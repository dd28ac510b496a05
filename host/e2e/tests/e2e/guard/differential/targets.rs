//! Every place in an object that its schema allows a patch to write to, and how often to try it.

use std::collections::HashMap;

use fastrand::Rng;
use serde_json::Value;

use super::schema::{Field, Form};

/// Sources that few pods use. They hold a third of a pod's fields.
const RARE_VOLUMES: &str = "awsElasticBlockStore azureDisk azureFile cephfs cinder fc flexVolume \
    flocker gcePersistentDisk gitRepo glusterfs iscsi photonPersistentDisk portworxVolume quobyte \
    rbd scaleIO storageos vsphereVolume";

/// Each part of an object has its share of the patches, however many fields it has.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Part {
    Own = 50,
    PodTemplate = 40,
    Metadata = 10,
    RareVolumes = 3,
    /// What this write cannot change, such as the status.
    Discarded = 4,
}

pub enum Step {
    /// A key, or the index of an item that is there.
    To(String),
    NewItem,
    NewEntry,
}

pub struct Target<'a> {
    pub field: &'a Field,
    pub step: Step,
    parent: Option<usize>,
    part: Part,
    /// How many steps of its path the object lacks.
    absent: usize,
}

pub struct Targets<'a> {
    all: Vec<Target<'a>>,
    /// The running total of their weights.
    totals: Vec<f64>,
}

/// An index, drawn by the running total of weights.
pub fn draw(random: &mut Rng, totals: &[f64]) -> usize {
    let point = random.f64() * totals.last().unwrap();
    totals.partition_point(|total| *total < point)
}

pub fn running_total(weights: impl Iterator<Item = f64>) -> Vec<f64> {
    let add = |total: &mut f64, weight| {
        *total += weight;
        Some(*total)
    };
    weights.scan(0.0, add).collect()
}

impl<'a> Targets<'a> {
    pub fn new(root: &'a Field, object: &Value, subresource: &str) -> Self {
        let mut targets = Self { all: Vec::new(), totals: Vec::new() };
        targets.add_children(None, root, object, subresource);

        // A field counts once in its part, in however many places its type is used.
        let closeness = |target: &Target<'_>| [6.0, 3.0, 1.0][target.absent.min(2)];
        let mut fields = HashMap::<_, (f64, f64)>::new();
        for target in &targets.all {
            let (sum, most) = fields.entry((target.part, &target.field.id)).or_default();
            (*sum, *most) = (*sum + closeness(target), most.max(closeness(target)));
        }
        let mut parts = HashMap::<_, f64>::new();
        fields.iter().for_each(|((part, _), (_, most))| *parts.entry(*part).or_default() += most);
        targets.totals = running_total(targets.all.iter().map(|target| {
            let (sum, most) = fields[&(target.part, &target.field.id)];
            f64::from(target.part as u8) * most / parts[&target.part] * closeness(target) / sum
        }));
        targets
    }

    fn add_children(&mut self, parent: Option<usize>, of: &'a Field, value: &Value, writes: &str) {
        let to = |key: &str| Step::To(key.into());
        let children: Vec<_> = match &of.form {
            Form::Struct(_, fields) => {
                fields.iter().map(|field| (to(&field.name), field, &value[&field.name])).collect()
            }
            Form::Map(rest) => {
                let entries = value.as_object().into_iter().flatten();
                let entries = entries.map(|(key, value)| (to(key), &**rest, value));
                entries.chain([(Step::NewEntry, &**rest, &Value::Null)]).collect()
            }
            Form::List(item) => {
                let items = value.as_array().into_iter().flatten().enumerate();
                let items = items.map(|(index, value)| (to(&index.to_string()), &**item, value));
                items.chain([(Step::NewItem, &**item, &Value::Null)]).collect()
            }
            _ => return,
        };
        let (above, absent) = parent.map_or((None, 0), |parent| {
            let Target { part, absent, .. } = self.all[parent];
            (Some(part), absent)
        });
        for (step, field, value) in children {
            let absent = absent + usize::from(value.is_null());
            let part = part(above, field, absent, writes);
            self.all.push(Target { field, step, parent, part, absent });
            self.add_children(Some(self.all.len() - 1), field, value, writes);
        }
    }

    pub fn draw(&self, random: &mut Rng) -> usize {
        draw(random, &self.totals)
    }

    /// A field of the same struct, or an item of the same list.
    pub fn draw_beside(&self, random: &mut Rng, index: usize) -> usize {
        let parent = self.all[index].parent;
        let below = (parent.map_or(0, |parent| parent + 1)..self.all.len())
            .take_while(|other| self.all[*other].parent >= parent);
        let siblings = Vec::from_iter(below.filter(|other| self.all[*other].parent == parent));
        random.choice(siblings).unwrap()
    }

    /// From the top of the object down to this one.
    pub fn path(&self, index: usize) -> Vec<&Target<'a>> {
        let upwards = std::iter::successors(Some(index), |index| self.all[*index].parent);
        let mut path = Vec::from_iter(upwards.map(|index| &self.all[index]));
        path.reverse();
        path
    }
}

fn part(above: Option<Part>, field: &Field, absent: usize, subresource: &str) -> Part {
    let is_written = match subresource {
        "ephemeralcontainers" => field.id == "PodSpec.ephemeralContainers",
        "resize" => matches!(&*field.id, "Container.resources" | "Container.resizePolicy"),
        _ => false,
    };
    let is_rare = || RARE_VOLUMES.split(' ').any(|name| name == field.name);
    match (above, &*field.name) {
        _ if is_written => Part::Own,
        (None, "metadata" | "apiVersion" | "kind") => Part::Metadata,
        (None, "status") if subresource == "status" => Part::Own,
        (None, name) if name == "status" || !subresource.is_empty() => Part::Discarded,
        (None, _) => Part::Own,
        (Some(Part::Discarded), _) => Part::Discarded,
        _ if field.id == "PodTemplateSpec.spec" => Part::PodTemplate,
        _ if absent > 0 && field.id.starts_with("Volume.") && is_rare() => Part::RareVolumes,
        (Some(above), _) => above,
    }
}
