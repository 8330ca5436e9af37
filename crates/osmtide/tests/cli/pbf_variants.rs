//! The bytes of a PBF that the program has patched.

use std::io::Read;

use osmtide_testkit::Folder;

#[test]
fn a_rewritten_block_keeps_no_dead_strings() {
    let base = "n1 v1 ualice Tname=Gone x1 y1; n2 v1 ubob Tname=Stays x1 y1; w1 v1 ucarol Tref=Old Nn1,n2; w2 v1 Nn2";
    let folder = Folder::with(&[("in.pbf", base)]);
    folder.write("change.opl", "n1 v2 dD\nw1 v2 udave Tref=New Nn2\n");
    folder.osmtide("apply-changes in.pbf change.opl -o out.pbf").succeeds();

    let bytes = folder.read("out.pbf");
    let mut text = Vec::new();
    for start in (0..bytes.len()).filter(|&at| bytes[at] == 0x78) {
        let _not_a_zlib_stream = flate2::read::ZlibDecoder::new(&bytes[start..]).read_to_end(&mut text);
    }
    let holds = |word: &str| String::from_utf8_lossy(&text).contains(word);
    assert_eq!(["Stays", "bob", "New", "dave"].map(holds), [true; 4]);
    assert_eq!(["Gone", "alice", "Old", "carol"].map(holds), [false; 4]);
}
