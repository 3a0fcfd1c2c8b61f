package codec_test

import (
	"bytes"
	"encoding/json"
	"flag"
	"os"
	"reflect"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/handoff-toolkit/handoff/cmd/internal/archive"
	"github.com/handoff-toolkit/handoff/cmd/internal/codec"
	"github.com/handoff-toolkit/handoff/cmd/internal/policy"
	"github.com/handoff-toolkit/handoff/cmd/internal/rules"
	"github.com/handoff-toolkit/handoff/cmd/internal/sessionlog"
	"github.com/handoff-toolkit/handoff/cmd/internal/store"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // the command line can still choose another
	os.Exit(m.Run())
}

// fill gives every field of v an arbitrary value, so that a field added later is tested too.
func fill(t *rapid.T, v reflect.Value) {
	if rapid.IntRange(0, 3).Draw(t, "zero") == 0 {
		return
	}
	switch v.Kind() {
	case reflect.String:
		v.SetString(rapid.String().Draw(t, "string"))
	case reflect.Bool:
		v.SetBool(true)
	case reflect.Int, reflect.Int64:
		v.SetInt(rapid.Int64Range(-1<<62, 1<<62).Draw(t, "number"))
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(t, v.Elem())
	case reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 2, 2))
		fill(t, v.Index(0))
		fill(t, v.Index(1))
	case reflect.Map:
		element := reflect.New(v.Type().Elem()).Elem()
		fill(t, element)
		v.Set(reflect.MakeMap(v.Type()))
		v.SetMapIndex(reflect.ValueOf(rapid.String().Draw(t, "key")), element)
	case reflect.Struct:
		if v.Type() == reflect.TypeFor[time.Time]() {
			v.Set(reflect.ValueOf(time.Unix(0, rapid.Int64().Draw(t, "time")).UTC()))
			return
		}
		for field, value := range v.Fields() {
			if field.IsExported() && field.Tag.Get("json") != "-" {
				fill(t, value)
			}
		}
	default:
		t.Fatalf("the codec does not know %s", v.Type())
	}
}

func agreesWithTheLibrary[T any](t *rapid.T) {
	var value, fromOurs, fromTheirs T
	fill(t, reflect.ValueOf(&value).Elem())
	theirs, err := json.Marshal(&value)
	if err != nil {
		t.Fatal(err)
	}
	ours := codec.Append(nil, &value)
	if err := json.Unmarshal(ours, &fromOurs); err != nil || !reflect.DeepEqual(value, fromOurs) || bytes.Count(ours, []byte("\n")) != 1 {
		t.Fatalf("we wrote %s for %s: %v", ours, theirs, err)
	}
	if err := codec.Parse(theirs, &fromTheirs); err != nil || !reflect.DeepEqual(value, fromTheirs) {
		t.Fatalf("we read %s as %+v: %v", theirs, fromTheirs, err)
	}
	cut := rapid.IntRange(1, len(ours)-1).Draw(t, "cut")
	if joined := slices.Concat(ours[:cut], ours); codec.Parse(joined, new(T)) == nil {
		t.Fatalf("a line that was joined to the next passed: %s", joined)
	}
}

func TestCodec(t *testing.T) {
	t.Run("state", rapid.MakeCheck(agreesWithTheLibrary[sessionlog.State]))
	t.Run("baseline", rapid.MakeCheck(agreesWithTheLibrary[sessionlog.Baseline]))
	t.Run("facts", rapid.MakeCheck(agreesWithTheLibrary[sessionlog.Facts]))
	t.Run("rules", rapid.MakeCheck(agreesWithTheLibrary[rules.Book]))
	t.Run("line", rapid.MakeCheck(agreesWithTheLibrary[sessionlog.Line]))
	t.Run("summary", rapid.MakeCheck(agreesWithTheLibrary[archive.Summary]))
	t.Run("checkout", rapid.MakeCheck(agreesWithTheLibrary[policy.Checkout]))
	t.Run("machine", rapid.MakeCheck(agreesWithTheLibrary[archive.Rules]))
	t.Run("ledger", rapid.MakeCheck(agreesWithTheLibrary[store.Ledger]))
}

func FuzzLine(f *testing.F) {
	f.Add(`{"v":1,"id":"a","started":"2026-01-02T03:04:05Z","reading":{"cursor":{"offset":5,"waiting":[{"kind":"call"}]},"subagents":{"x":{}}}}`)
	f.Add(`{"digest":{"requests":[{"text":"\u00e9"}],"files":null},"baseline":{"dirty":{"a":"b"}}}`)
	f.Fuzz(func(t *testing.T, line string) {
		for _, value := range []any{&sessionlog.State{}, &sessionlog.Line{}} {
			if codec.Parse([]byte(line), value) == nil && !json.Valid(codec.Append(nil, value)) {
				t.Errorf("%+v was read, and cannot be written", value)
			}
		}
	})
}
