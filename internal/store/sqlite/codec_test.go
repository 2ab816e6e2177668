package sqlite

import (
	"testing"

	"github.com/mensajero/mensajero/internal/message"
	"github.com/mensajero/mensajero/internal/store"
	"github.com/mensajero/mensajero/internal/store/storetest"
)

func completeBlobs() []string {
	r := storetest.Complete().Record
	return []string{
		string(encode(summaryBlob, &r, 0)), string(encode(progressBlob, &r.Progress, 0)), string(encode(contentBlob, r.Content, 0)),
	}
}

// If this fails, stores already written can no longer be read: the change needs a new format.
func TestBlobsAreInFormat1(t *testing.T) {
	storetest.WantEqual(t, "the blobs", completeBlobs(), []string{
		"\x1e<1@example.com>\x8e\xfa\x81\x8a\x95g\x04f1\x1aJ\u00fcrgen, from from@example.org\x02\x16J\u00fcrgen, to\x1c" +
			"to@example.org\x02\x16J\u00fcrgen, cc\x1ccc@example.org\x02\x18J\u00fcrgen, bcc\x1ebcc@example.o" +
			"rg\x02\x1cJ\u00fcrgen, reply\"reply@example.org($status'); -- \u5831\u544a\x02\x06a.b\x06$gt\u0789\x82\x8a" +
			"\x95g\x9a\x01",
		"\n\x04\x02\x02\x1cto@example.org\bsent\xf4\x03\x06$ok\x06ses\x9e\u0202\x8a\x95g\x02\xee\u05c2\x8a\x95g\x10deferred\x02n\x12451 later",
		"\x06a\x00b\x12<p>\u00e9</p>\x02\bX.$y\x02z\x02\x16Gr\u00f6\u00dfe.png\x12image/png\blogo\x04\x00\xff",
	})
}

func TestLargeContentIsAllocatedOnce(t *testing.T) {
	content := storetest.Large(message.Queued, 3<<20).Content
	content.Headers = storetest.Complete().Content.Headers
	if size := len(encode(contentBlob, content, 0)); size > blobSize(content) {
		t.Errorf("the blob has %d bytes, and %d were foreseen", size, blobSize(content))
	}
}

func FuzzBlobs(f *testing.F) {
	for _, blob := range completeBlobs() {
		f.Add([]byte(blob))
	}
	f.Add([]byte("\xfe\xff\xff\xff\xff\xff\xff\xff\x7f"))
	f.Fuzz(func(t *testing.T, blob []byte) {
		checkBlob[store.Record](t, summaryBlob, blob)
		checkBlob(t, progressBlob, blob)
		checkBlob(t, contentBlob, blob)
	})
}

// checkBlob checks that whatever decodes survives being written again, and not being cut short.
func checkBlob[T any](t *testing.T, format func(*codec, *T), blob []byte) {
	var first, second T
	if decode(format, &first, blob) != nil {
		return
	}
	if err := decode(format, &second, encode(format, &first, 0)); err != nil {
		t.Fatal(err)
	}
	storetest.WantEqual(t, "the value read again", second, first)
	if decode(format, new(T), blob[:len(blob)-1]) == nil {
		t.Error("a blob without its last byte was read")
	}
}
