//! `free` (NuttX's `fs/procfs/fs_procfsmeminfo.c`).

use std::collections::BTreeMap;

use super::{Unreadable, scan};

/// NuttX's own bookkeeping can leave a few bytes of a heap neither used nor free.
const UNCOUNTED_BYTES: u64 = 1024;

/// All heaps together, in bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Memory {
    pub total: u64,
    pub used: u64,
    pub free: u64,
    /// The largest free block.
    pub largest: u64,
}

impl Memory {
    pub fn parse(text: &str) -> Result<Self, Unreadable> {
        let unreadable = |missing| Unreadable { command: "free", missing };
        let mut header = Vec::new();
        let mut heaps = BTreeMap::new();
        for line in scan::lines(text) {
            let words = scan::words(&line);
            if words.starts_with(&["total", "used", "free"]) {
                header = words.into_iter().map(str::to_owned).collect();
            } else {
                heaps.extend(heap(&header, &words));
            }
        }
        // `Prog` is flash.
        heaps.remove("Prog");
        if heaps.values().any(|heap| heap.total.abs_diff(heap.used + heap.free) > UNCOUNTED_BYTES) {
            return Err(unreadable("columns that add up"));
        }
        let sum = heaps.into_values().reduce(|sum, heap| Self {
            total: sum.total + heap.total,
            used: sum.used + heap.used,
            free: sum.free + heap.free,
            largest: sum.largest.max(heap.largest),
        });
        sum.ok_or(unreadable("heap row"))
    }
}

/// A row's name stands first, with a colon; in later NuttX it stands last.
fn heap(header: &[String], row: &[&str]) -> Option<(String, Memory)> {
    let (name, cells) = match row {
        [name, cells @ ..] if name.ends_with(':') => (name.trim_end_matches(':'), cells),
        [cells @ .., name] if header.last()? == "name" => (*name, cells),
        _ => return None,
    };
    let cell = |titles: &[&str]| {
        let column = header.iter().position(|title| titles.contains(&title.as_str()))?;
        cells.get(column)?.parse::<u32>().ok().map(u64::from)
    };
    let heap = Memory {
        total: cell(&["total"])?,
        used: cell(&["used"])?,
        free: cell(&["free"])?,
        largest: cell(&["largest", "maxfree"])?,
    };
    Some((name.to_owned(), heap))
}

#[cfg(test)]
mod tests {
    use super::*;

    const HEADER: &str = "   total used free largest\n";

    #[test]
    fn heaps_are_summed_once_each_and_flash_is_left_out() {
        let text = format!("{HEADER}Kmem: 10 4 6 5\nUmem: 90 30 60 50\nProg: 999 9 990 990\n");
        let memory = Memory::parse(&text.repeat(2)).unwrap();
        assert_eq!(memory, Memory { total: 100, used: 34, free: 66, largest: 50 });
    }

    #[test]
    fn columns_are_found_by_their_titles() {
        let memory = Memory::parse("total used free maxused maxfree name\n90 30 60 40 50 Umem\n");
        assert_eq!(memory.unwrap().largest, 50);
    }

    #[test]
    fn a_corrupt_heap_is_not_a_reading() {
        let error = Memory::parse(&format!("{HEADER}Mem: 9000 800000 100 100\n")).unwrap_err();
        assert_eq!(error.missing, "columns that add up");
    }
}
