"""Writes the archives of test_images.py into the working directory. CANARY is a host's file,
and WILD is how many random images to add."""

import gzip
import hashlib
import io
import json
import os
import platform
import random
import re
import subprocess
import sys
import tarfile as t

CANARY = sys.argv[1]
WILD = int(sys.argv[2])
TO_ROOT = "../" * 16  # from an image in the store
CPU = {"x86_64": "amd64", "aarch64": "arm64"}[platform.machine()]


def tar(*entries):
    """An entry is (name, type, contents or target, mode)."""
    out = io.BytesIO()
    with t.open(fileobj=out, mode="w", format=t.PAX_FORMAT) as archive:
        for name, kind, data, mode in entries:
            info = t.TarInfo(name)
            info.type, info.mode, info.mtime = kind, mode, 1000000000
            if kind == t.REGTYPE:
                info.size = len(data)
            else:
                info.linkname = data
            archive.addfile(info, io.BytesIO(data) if kind == t.REGTYPE else None)
    return out.getvalue()


def file(name, data=b"", mode=0o644):
    return name, t.REGTYPE, data, mode


def folder(name, mode=0o755):
    return name, t.DIRTYPE, "", mode


def link(name, target, kind=t.SYMTYPE):
    return name, kind, target, 0o777


def write(path, data):
    os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
    with open(path, "wb") as out:
        out.write(data)


def digest(data):
    return "sha256:" + hashlib.sha256(data).hexdigest()


def config_of(layers, cpu=CPU, **more):
    rootfs = {"type": "layers", "diff_ids": [digest(layer) for layer in layers]}
    env = {"Env": ["PATH=/opt/bin:/bin", "FROM=image", "KEPT=image"], **more}
    config = {"architecture": cpu, "os": "linux", "rootfs": rootfs, "config": env}
    return json.dumps(config).encode()


def layout(top, layers, config=None):
    def blob(kind, data):
        write(f"{top}/blobs/{digest(data).replace(':', '/')}", data)
        media_type = "application/vnd.oci.image." + kind
        return {"mediaType": media_type, "digest": digest(data), "size": len(data)}

    manifest = {
        "schemaVersion": 2,
        "config": blob("config.v1+json", config or config_of(layers)),
        "layers": [blob("layer.v1.tar+gzip", gzip.compress(layer, mtime=0)) for layer in layers],
    }
    entry = blob("manifest.v1+json", json.dumps(manifest).encode())
    entry["annotations"] = {"org.opencontainers.image.ref.name": "latest"}
    write(f"{top}/index.json", json.dumps({"schemaVersion": 2, "manifests": [entry]}).encode())
    write(f"{top}/oci-layout", b'{"imageLayoutVersion": "1.0.0"}')


def saved(layers, config, images=1):
    name = digest(config)[7:] + ".json"
    paths = [f"{i}/layer.tar" for i in range(len(layers))]
    manifest = json.dumps([{"Config": name, "Layers": paths}] * images).encode()
    return tar(*map(file, paths, layers), file(name, config), file("manifest.json", manifest))


def program(path):
    found = re.findall(r"/\S+", subprocess.check_output(["ldd", path], text=True))
    for each in [path, *found]:
        with open(each, "rb") as source:
            yield file(each, source.read(), 0o755)


def random_layer(chance):
    """Its folders are a, b and c, and its files f and g, so that no entry lies behind a file."""
    entries = {}
    for _ in range(12):
        path = "/".join(["r", *chance.choices("abc", k=chance.randrange(3))])
        name = chance.choice(["f", "g", ".wh.f", ".wh.a", ".wh.b", ".wh..wh..opq"])
        entries[f"{path}/{name}"] = b"" if ".wh." in name else chance.randbytes(3)
    parents = {path[:end] for path in entries for end in range(len(path)) if path[end] == "/"}
    whiteouts = [file(path) for path in entries if ".wh." in path]
    rest = [folder(path) for path in sorted(parents)]
    return tar(*whiteouts, *rest, *(file(*item) for item in entries.items() if item[1]))


def wild_layer(chance):
    """Entries of every type with few names, so that they meet, and links that aim at the canary."""
    outside = os.path.dirname(CANARY)
    whiteouts = [".wh.a", ".wh.canary", ".wh..wh..opq", ".wh..", ".wh..."]
    pieces = ["a", "b", "canary"] * 6 + whiteouts + [".", ".."]
    targets = ["a", "b/a", "..", "/", outside, TO_ROOT + outside, CANARY]
    kinds = [t.REGTYPE, t.DIRTYPE, t.SYMTYPE] * 3 + [t.LNKTYPE, t.CHRTYPE, t.FIFOTYPE]
    entries = []
    for kind in chance.choices(kinds, k=chance.randrange(1, 6)):
        name = "/".join(chance.choices(pieces, k=chance.choice([1, 1, 2, 3])))
        data = b"lost" if kind == t.REGTYPE else chance.choice(targets)
        entries.append((name, kind, data, chance.choice([0, 0o500, 0o755, 0o6777])))
    layer = bytearray(tar(*entries))
    if chance.randrange(4) == 0:  # One byte of the first header, under a checksum that fits.
        layer[chance.randrange(345)] = chance.choice(b"\0\xff/.017LKSx")
        layer[148:156] = b"%06o\0 " % (sum(layer[:148]) + sum(layer[156:512]) + 256)
    return bytes(layer)


base = tar(
    folder("bin"), *program("/bin/sh"), folder("d"), file("d/old"), folder("o"), file("o/old"),
    folder("o/sub"), file("o/sub/old"), folder("real"), link("via", "/real"), file("gone"),
    folder("shut", 0o555), file("shut/f", b"1", 0o400), file("first", b"same"), file("becomes"),
    link("second", "first", t.LNKTYPE), file("etc/own", b"image\n"), file("caf\udce9"),
    folder("again", 0o700),
)
top = tar(
    file(".wh.d"), folder("o"), file("o/early"), file("o/.wh..wh..opq"), file("o/late"),
    file("via/through", b"2"), file(".wh.gone"), file(".wh.never"), file("shut/g"),
    folder("becomes"), file(".wh.again"), file("again/f"),
    file("opt/bin/hello", b"#!/bin/sh\necho $FROM $KEPT $PATH\n", 0o755),
)
layers = [base, top, *(random_layer(random.Random(seed)) for seed in range(20))]
layout("oci", layers)
write("id", digest(config_of(layers)).encode())
write("saved.tar", saved(layers, config_of(layers)))
write("plain.tar", base)

sources = folder("testbed"), file("testbed/a", b"1"), file("testbed/main.sh", b"2")
project = [base, tar(*sources)]
settings = {"WorkingDir": "/testbed", "Env": ["PATH=/bin", "SSL_CERT_FILE=/own.pem"]}
layout("platforms", project, config_of(project, **settings))
with open("platforms/index.json") as index:
    (right,) = json.load(index)["manifests"]
wrong = {**right, "digest": digest(b"absent")}
platforms = [(wrong, "windows", ""), (wrong, "linux", "v9"), (right, "linux", "v2")]
entries = [
    {**entry, "platform": {"architecture": CPU, "os": system, "variant": variant}}
    for entry, system, variant in platforms
]
write("platforms/index.json", json.dumps({"schemaVersion": 2, "manifests": entries}).encode())

elsewhere = os.path.dirname(CANARY)
write("climbs.tar", tar(file(TO_ROOT + CANARY, b"lost")))
write("hard.tar", tar(link("a", CANARY, t.LNKTYPE)))
write("hard-via.tar", tar(link("a", elsewhere), link("b", "a/canary", t.LNKTYPE)))
write("loop.tar", tar(link("a", "a"), file("a/b")))
write("deep.tar", tar(file("a/" * 300 + "b")))
layout("contained", [
    tar(link("a", elsewhere), file("a/canary", b"lost"),
        link("up", TO_ROOT), file("up" + CANARY + "2"),
        link("c", CANARY), file("c", b"lost"), link("e", elsewhere), link("h", CANARY),
        link("i", "h", t.LNKTYPE), ("null", t.CHRTYPE, "", 0o666), file("setid", b"", 0o6755)),
    tar(file("e/.wh.canary"), file("e/.wh..wh..opq"), folder("h", 0o700)),
])

noise = tar(file("noise", random.Random(1).randbytes(99999)), file("more", b"1"))
packed = bytearray(gzip.compress(noise))
write("cut.tar.gz", packed[:50000])
packed[50000] ^= 1
write("flipped.tar.gz", packed + bytes(512))
write("joined.tar", noise + noise)
write("members.tar.gz", gzip.compress(base[:5000]) + gzip.compress(base[5000:]) + bytes(9))
write("nested.tar", tar(file("rootfs/etc/passwd")))
write("layerless.tar", saved([], config_of([])))
write("cut.tar", noise[:512 + 100352])
write("text.tar", b"no archive\n" * 99)
write("empty.tar", b"")
write("several.tar", saved([base], config_of([base]), images=2))
write("foreign.tar", saved([base], config_of([base], "s390x")))
write("foreign-plain.tar", tar(file("bin/sh", b"\x7fELF" + bytes(14) + b"\x16" + bytes(99))))
write("swapped.tar", saved([top], config_of([base])))
layout("tampered", [noise])
blob = "tampered/blobs/" + digest(gzip.compress(noise, mtime=0)).replace(":", "/")
write(blob, gzip.compress(noise, mtime=1))

for seed in range(WILD):
    chance = random.Random(seed)
    wild = [wild_layer(chance), wild_layer(chance)]
    write(f"wild/{seed}", saved(wild, config_of(wild)))
