//! What one run of solc produced, in a form that loads without being parsed whole.
//!
//! The buffer holds each syntax tree and each contract as JSON, then an index of them, then the
//! index's offset.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Serialize};

use super::job::{ContractId, Job};
use super::output::Output;
use crate::ast::{Ast, Json, NodeId, Source};
use crate::sources::File;
use crate::{Build, Contract, Settings};

pub(super) struct Batch {
    pub buffer: Arc<Vec<u8>>,
    index: Index,
    is_cached: bool,
}

#[derive(Default, Serialize, Deserialize)]
struct Index(BTreeMap<String, SourceEntry>);

#[derive(Serialize, Deserialize)]
struct SourceEntry {
    id: u32,
    root_id: NodeId,
    digest: String,
    ast: Range<usize>,
    contracts: BTreeMap<String, ContractEntry>,
    /// Shared by the builds of this batch, so that a tree is parsed once.
    #[serde(skip)]
    loaded: OnceLock<Arc<Source>>,
}

#[derive(Serialize, Deserialize)]
struct ContractEntry {
    /// Or why solc's output for it could not be used.
    json: Result<Range<usize>, String>,
    #[serde(skip)]
    loaded: OnceLock<Option<Arc<Contract>>>,
}

impl Batch {
    pub fn new(
        output: Output,
        files: &BTreeMap<&str, &File>,
        settings: &Settings,
    ) -> Result<Batch, String> {
        #[derive(Deserialize)]
        struct Root {
            id: NodeId,
        }
        let mut buffer = Vec::new();
        let mut index = Index::default();
        for (&name, file) in files {
            let absent = || format!("solc gave no syntax tree for {name}");
            let source = output.sources.get(name).ok_or_else(absent)?;
            let json = source.ast.ok_or_else(absent)?.get();
            let root: Root = serde_json::from_str(json).map_err(|_| absent())?;
            let entry = SourceEntry {
                id: source.id,
                root_id: root.id,
                digest: file.digest.to_string(),
                ast: append(&mut buffer, json.as_bytes()),
                contracts: BTreeMap::new(),
                loaded: OnceLock::new(),
            };
            index.0.insert(name.to_owned(), entry);
        }

        let trees = Arc::new(buffer.clone());
        let sources = files
            .iter()
            .map(|(name, file)| index.0[*name].source(name, file, &trees));
        let ast = Ast::new(sources.collect());
        for (source, contracts) in output.contracts {
            let entry = index
                .0
                .get_mut(&source)
                .ok_or_else(|| format!("solc read {source} by itself"))?;
            for (name, contract) in contracts {
                let json = match contract.into_contract(
                    &ast,
                    &source,
                    &name,
                    settings.optimizer.is_some(),
                ) {
                    Ok(contract) => Ok(append(&mut buffer, &to_json(&contract))),
                    Err(problem) => Err(format!("{source}: cannot use {name}: {problem}")),
                };
                let loaded = OnceLock::new();
                entry.contracts.insert(name, ContractEntry { json, loaded });
            }
        }
        let start = append(&mut buffer, &to_json(&index)).start;
        buffer.extend((start as u64).to_le_bytes());
        Ok(Batch {
            buffer: Arc::new(buffer),
            index,
            is_cached: false,
        })
    }

    pub fn from_bytes(buffer: Vec<u8>) -> Option<Batch> {
        let (body, start) = buffer.split_last_chunk()?;
        let start = usize::try_from(u64::from_le_bytes(*start)).ok()?;
        let index = serde_json::from_slice(body.get(start..)?).ok()?;
        Some(Batch {
            buffer: Arc::new(buffer),
            index,
            is_cached: true,
        })
    }

    /// Whether it was compiled from the job's sources and has code for the job's contracts.
    pub fn covers(&self, job: &Job) -> bool {
        let is_same = |name: &&str| match (self.index.0.get(*name), job.graph.file(name)) {
            (Some(entry), Some(file)) => entry.digest == file.digest.to_hex().as_str(),
            _ => false,
        };
        job.closure.iter().all(is_same) && job.contracts.iter().all(|id| self.entry(*id).is_some())
    }

    /// The job's part of the batch. Nothing else that was compiled with it shows.
    pub fn build(&self, job: &Job) -> Result<Build, String> {
        let mut contracts = job
            .contracts
            .iter()
            .map(|id| self.contract(*id))
            .collect::<Result<Vec<_>, _>>()?;
        let mut next = 0;
        while let Some(contract) = contracts.get(next).cloned() {
            for library in contract
                .creation
                .libraries
                .iter()
                .chain(&contract.runtime.libraries)
            {
                let library = self.contract((&library.source, &library.name))?;
                if !contracts.iter().any(|known| Arc::ptr_eq(known, &library)) {
                    contracts.push(library);
                }
            }
            next += 1;
        }
        let files = job.graph.files(&job.closure);
        let sources = files.map(|(name, file)| self.index.0[name].source(name, file, &self.buffer));
        Ok(Build {
            files: job.files.iter().map(|file| (*file).to_owned()).collect(),
            contracts,
            settings: job.settings.clone(),
            remappings: job.remappings(),
            cached: self.is_cached,
            ast: Ast::new(sources.collect()),
        })
    }

    fn entry(&self, (source, name): ContractId) -> Option<&ContractEntry> {
        self.index.0.get(source)?.contracts.get(name)
    }

    fn contract(&self, id @ (source, name): ContractId) -> Result<Arc<Contract>, String> {
        let absent = || format!("{source}: solc gave no code for {name}");
        let entry = self.entry(id).ok_or_else(absent)?;
        let json = &self.buffer[entry.json.clone()?];
        let loaded = entry
            .loaded
            .get_or_init(|| serde_json::from_slice(json).ok());
        loaded.clone().ok_or_else(absent)
    }
}

impl SourceEntry {
    fn source(&self, name: &str, file: &File, buffer: &Arc<Vec<u8>>) -> Arc<Source> {
        let load = || {
            let json = Json {
                buffer: buffer.clone(),
                range: self.ast.clone(),
            };
            Arc::new(Source::new(
                name.to_owned(),
                self.id,
                self.root_id,
                file.text.clone(),
                json,
            ))
        };
        self.loaded.get_or_init(load).clone()
    }
}

fn append(buffer: &mut Vec<u8>, bytes: &[u8]) -> Range<usize> {
    buffer.extend_from_slice(bytes);
    buffer.len() - bytes.len()..buffer.len()
}

fn to_json(value: &impl Serialize) -> Vec<u8> {
    serde_json::to_vec(value).expect("all keys are strings")
}
