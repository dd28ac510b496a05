//! One scrape of `/metrics`.

use std::collections::BTreeMap;

#[derive(Debug)]
pub struct Metrics {
    pub text: String,
    pub samples: Vec<Sample>,
}

#[derive(Debug)]
pub struct Sample {
    pub name: String,
    pub labels: BTreeMap<String, String>,
    pub value: f64,
}

impl Metrics {
    pub fn parse(text: String) -> Self {
        let lines = text.lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
        let parse = |line| sample(line).unwrap_or_else(|| panic!("not a sample: {line}"));
        Self { samples: lines.map(parse).collect(), text }
    }

    /// The total of the series with this full name and at least these labels; 0 if there are none.
    pub fn sum(&self, name: &str, labels: &[(&str, &str)]) -> f64 {
        let has =
            |sample: &Sample, key: &str, want| sample.labels.get(key).is_some_and(|v| v == want);
        self.samples
            .iter()
            .filter(|sample| sample.name == name && labels.iter().all(|&(k, v)| has(sample, k, v)))
            .fold(0.0, |sum, sample| sum + sample.value)
    }

    /// Each of the `lines` is a metric's name, followed by labels that it must have.
    #[track_caller]
    pub fn assert_exports(&self, lines: &str) {
        for line in lines.lines() {
            let mut words = line.split(' ');
            let name = words.next().unwrap();
            let mut samples = self.samples.iter().filter(|sample| sample.name == name);
            let has_labels = |it: &Sample| words.clone().all(|label| it.labels.contains_key(label));
            assert!(samples.any(has_labels), "{line}");
        }
    }
}

fn sample(line: &str) -> Option<Sample> {
    let (series, value) = line.rsplit_once(' ')?;
    let (name, mut rest) = series.split_once('{').unwrap_or((series, "}"));
    let mut labels = BTreeMap::new();
    while rest != "}" {
        let (key, quoted) = rest.split_once('=')?;
        // The format's escapes are a subset of JSON's.
        let mut strings = serde_json::Deserializer::from_str(quoted).into_iter::<String>();
        labels.insert(key.into(), strings.next()?.ok()?);
        rest = quoted[strings.byte_offset()..].trim_start_matches(',');
    }
    Some(Sample { name: name.into(), labels, value: value.parse().ok()? })
}
