//! The pin file.

use std::collections::{BTreeMap, HashMap};
use std::io::Write;
use std::path::Path;
use std::sync::OnceLock;

use census_data::{AtomicFile, Error, Result, lock_for_update, read_text};
use serde::{Deserialize, Serialize};

use super::{Pin, PinFormat};
use crate::inventory::Selector;
use crate::targets::AuditTarget;
use crate::{ConfigEntry, Identity};

const FORMAT: u32 = 2;
/// The size of the largest text file that can be read back.
pub(super) const MAX_FILE_BYTES: usize = 256 << 20;

/// An identity in the given format, or without one its base address.
type AddressKey = (Option<PinFormat>, Identity);

/// The pins of all approved servers.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Pins {
    format: u32,
    /// By server name, one pin for each configuration entry.
    servers: BTreeMap<String, Vec<Pin>>,
    /// The name and index of each remote server's pin.
    #[serde(skip)]
    by_address: OnceLock<HashMap<AddressKey, (String, usize)>>,
}

#[derive(Deserialize)]
struct FormatOnly {
    format: u32,
}

impl Default for Pins {
    fn default() -> Self {
        Self { format: FORMAT, servers: BTreeMap::new(), by_address: OnceLock::new() }
    }
}

impl Pins {
    /// Reads a pin file of any supported format.
    ///
    /// # Errors
    ///
    /// Fails if the file is invalid or missing: a mistyped path must not disable pinning.
    pub fn read(path: &Path) -> Result<Self> {
        let text = read_text(path)?;
        let malformed =
            |error: serde_json::Error| Error::malformed(path, error.line(), format!("not a file of pins: {error}"));
        match serde_json::from_str(&text).map_err(malformed)? {
            FormatOnly { format: FORMAT } => serde_json::from_str(&text).map_err(malformed),
            FormatOnly { format: ..FORMAT } => {
                let mut pins: Self = serde_json::from_str(&text).map_err(malformed)?;
                pins.servers.values_mut().flatten().for_each(|pin| pin.format = PinFormat::V1);
                Ok(Self { format: FORMAT, ..pins })
            }
            FormatOnly { format } => Err(Error::invalid_input(
                path,
                format!("has format version {format}, and this release reads up to {FORMAT}; upgrade"),
            )),
        }
    }

    pub(super) fn read_if_exists(path: &Path) -> Result<Self> {
        if path.try_exists().map_err(Error::io(path))? { Self::read(path) } else { Ok(Self::default()) }
    }

    /// Returns the target's pin, or else one with the same name, so that an entry that shadows an approved one is a
    /// change.
    pub fn find_pin(&self, target: AuditTarget) -> Option<&Pin> {
        let same_name_pins = self.servers.get(&*target.name())?.iter();
        same_name_pins.max_by_key(|pin| (pin.entry.as_ref() == target.entry, pin.has_identity_of(target)))
    }

    /// Returns a pin with the target's URL under any name, so that a renamed remote server keeps its pin.
    pub fn find_pin_by_address(&self, target: AuditTarget) -> Option<&Pin> {
        let by_address = self.by_address.get_or_init(|| {
            let mut by_address = HashMap::new();
            for (name, pins) in &self.servers {
                for (index, pin) in pins.iter().enumerate() {
                    let Some(base_address) = pin.identity.to_base_address() else { continue };
                    by_address.entry((None, base_address)).or_insert_with(|| (name.clone(), index));
                    by_address.insert((Some(pin.format), pin.identity.clone()), (name.clone(), index));
                }
            }
            by_address
        });
        let base_address = target.identity.to_base_address().filter(|_| !by_address.is_empty())?;
        let keys = [PinFormat::V2, PinFormat::V1].into_iter();
        let keys = keys.map(|format| (Some(format), format.compute_identity(target).into_owned()));
        let (name, index) = keys.chain([(None, base_address)]).find_map(|key| by_address.get(&key))?;
        Some(&self.servers[name][*index])
    }

    /// Returns the pin that [`Self::insert`] would replace.
    pub(super) fn get(&self, name: &str, entry: Option<&ConfigEntry>) -> Option<&Pin> {
        self.servers.get(name)?.iter().find(|pin| pin.entry.as_ref() == entry)
    }

    /// Whether there are no pins.
    pub fn is_empty(&self) -> bool {
        self.servers.is_empty()
    }

    /// Iterates in order of server name.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &Pin)> {
        self.servers.iter().flat_map(|(name, pins)| pins.iter().map(move |pin| (name.as_str(), pin)))
    }

    pub(super) fn insert(&mut self, name: String, pin: Pin) {
        let same_name_pins = self.servers.entry(name).or_default();
        match same_name_pins.iter_mut().find(|old| old.entry == pin.entry) {
            Some(old) => *old = pin,
            None => same_name_pins.push(pin),
        }
    }

    /// Atomically removes the selected pins.
    ///
    /// # Errors
    ///
    /// Fails if a selector matches no pin, or the file cannot be read or written.
    pub fn remove(path: &Path, selectors: &[Selector]) -> Result<()> {
        let selects = |selector: &Selector, name: &str, pin: &Pin| {
            selector.name() == name || pin.entry.as_ref().is_some_and(|entry| selector.selects(entry))
        };
        Self::update(path, |pins| {
            if let Some(name) =
                selectors.iter().find(|selector| !pins.iter().any(|(name, pin)| selects(selector, name, pin)))
            {
                return Err(Error::invalid_input(path, format!("has no pin for `{name}`")));
            }
            pins.servers.retain(|name, same_name_pins| {
                same_name_pins.retain(|pin| !selectors.iter().any(|selector| selects(selector, name, pin)));
                !same_name_pins.is_empty()
            });
            Ok(())
        })
    }

    /// Applies `change` under an exclusive lock. The first change creates the file.
    pub(super) fn update(path: &Path, change: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        let _lock = lock_for_update(path)?;
        let mut pins = Self::read_if_exists(path)?;
        let before = pins.servers.clone();
        change(&mut pins)?;
        if pins.servers == before {
            return Ok(());
        }
        let text = serde_json::to_string_pretty(&pins).expect("pins have string keys") + "\n";
        if text.len() > MAX_FILE_BYTES {
            let message = format!("would exceed the limit of {} MiB; use another file", MAX_FILE_BYTES >> 20);
            return Err(Error::invalid_input(path, message));
        }
        let mut file = AtomicFile::create_owner_only(path)?;
        file.write_all(text.as_bytes()).map_err(Error::io(path))?;
        file.commit()
    }
}
