"""An outside program: it knows the public contract, and imports nothing of Yawline."""

import msgpack
import redis


class Producer:
    def __init__(self, url, camera):
        self.client, self.camera = redis.Redis.from_url(url, protocol=2), camera
        self.sent = {"frames": 0, "landmarks": 0}

    def key(self, stream):
        return f"yawline:{{{self.camera}}}:{stream}"

    def frame(self, jpeg, **fields):
        self.send("frames", [{"codec": "jpeg", "data": jpeg, **fields}])

    def landmarks(self, points, count=1, **options):
        self.send("landmarks", [{"layout": "ibug68", "faces": [{"points": points}]}] * count, **options)

    def send(self, stream, messages, **options):
        batch = self.client.pipeline(transaction=False)
        for seq, fields in enumerate(messages, self.sent[stream]):
            batch.xadd(
                self.key(stream), {"m": msgpack.packb({"v": 1, "seq": seq, "time_s": seq / 25} | fields)}, **options
            )
        batch.execute()
        self.sent[stream] += len(messages)

    def read(self, stream="results"):
        return [msgpack.unpackb(fields[b"m"]) for _, fields in self.client.xrange(self.key(stream))]

    def count(self, stream="results"):
        return self.client.xlen(self.key(stream))

    def seqs(self):
        return [result["seq"] for result in self.read()]
