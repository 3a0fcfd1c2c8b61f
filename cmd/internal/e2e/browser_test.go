//go:build unix

package e2e

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/handoff-toolkit/handoff/cmd/internal/agent"
	installd "github.com/handoff-toolkit/handoff/install.d"
)

// browser drives Chromium through the pipes of its debugging protocol.
type browser struct {
	*world
	in      io.Writer
	out     *bufio.Reader
	session string
	// requests and complaints are all that the page has fetched and logged.
	requests, complaints []string
}

func (w *world) openBrowser(t *testing.T) *browser {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Minute)
	cmd := w.command(ctx, nil, "", os.Getenv("CHROMIUM_BIN"), "--headless", "--no-sandbox", "--disable-gpu", "--remote-debugging-pipe")
	commands, in, err := os.Pipe()
	w.must(err)
	out, answers, err := os.Pipe()
	cmd.ExtraFiles = []*os.File{commands, answers}
	w.must(cmp.Or(err, cmd.Start(), commands.Close(), answers.Close()))
	t.Cleanup(func() {
		in.Close() // at which it exits
		_ = cmd.Wait()
		cancel()
	})

	b := &browser{world: w, in: in, out: bufio.NewReader(out)}
	target := agent.Field(b.call("Target.createTarget", `{"url":"about:blank"}`), "targetId")
	b.session = agent.Field(b.call("Target.attachToTarget", fmt.Sprintf(`{"targetId":%q,"flatten":true}`, target)), "sessionId")
	for _, domain := range []string{"Page", "Network", "Runtime", "Log"} {
		b.call(domain+".enable", "{}")
	}
	return b
}

func (b *browser) call(method, params string) []byte {
	session := ""
	if b.session != "" {
		session = fmt.Sprintf(`,"sessionId":%q`, b.session)
	}
	fmt.Fprintf(b.in, `{"id":1,"method":%q,"params":%s%s}`+"\x00", method, params, session)
	answer := b.await("id", "1")
	if failure := cmp.Or(string(agent.Member(answer, "error")), string(agent.Member(answer, "result", "exceptionDetails"))); failure != "" {
		b.Fatalf("%s %s: %s", method, params, failure)
	}
	return agent.Member(answer, "result")
}

func (b *browser) await(key, value string) []byte {
	for {
		message, err := b.out.ReadBytes(0)
		b.must(err)
		switch agent.Field(message, "method") {
		case "Network.requestWillBeSent":
			b.requests = append(b.requests, agent.Field(message, "params", "request", "url"))
		case "Log.entryAdded", "Runtime.exceptionThrown", "Runtime.consoleAPICalled", "Page.javascriptDialogOpening":
			b.complaints = append(b.complaints, string(message))
		}
		if agent.Field(message, key) == value {
			return message
		}
	}
}

func (b *browser) load(path string) {
	b.call("Page.navigate", `{"url":`+installd.JSON("file://"+path)+"}")
	eventually(func() bool { return b.value(`location.protocol + document.readyState`) == "file:complete" })
}

func (b *browser) value(expression string) string {
	return agent.Field(b.call("Runtime.evaluate", `{"expression":`+installd.JSON("String("+expression+")")+"}"), "result", "value")
}

func (b *browser) expect(expression, want string) {
	if got := b.value(expression); got != want {
		b.Fatalf("%s is %q, not %q", expression, got, want)
	}
}

func (b *browser) press(keys ...string) {
	for _, key := range keys {
		typed := map[string]string{"Enter": "\r", "Escape": "", "ArrowDown": "", key[:1]: key[:1]}[key]
		b.call("Input.dispatchKeyEvent", fmt.Sprintf(`{"type":"keyDown","key":%q,"text":%s}`, key, installd.JSON(typed)))
		b.call("Input.dispatchKeyEvent", fmt.Sprintf(`{"type":"keyUp","key":%q}`, key))
	}
}

// look sets the screen. With SCREENSHOTS set to a directory, it saves a picture there.
func (b *browser) look(name string, width int, scheme string) {
	b.call("Emulation.setDeviceMetricsOverride", fmt.Sprintf(`{"width":%d,"height":1000,"deviceScaleFactor":1,"mobile":false}`, width))
	b.call("Emulation.setEmulatedMedia", fmt.Sprintf(`{"features":[{"name":"prefers-color-scheme","value":%q}]}`, scheme))
	if dir := os.Getenv("SCREENSHOTS"); dir != "" {
		var picture struct{ Data []byte }
		b.must(json.Unmarshal(b.call("Page.captureScreenshot", "{}"), &picture))
		b.write(filepath.Join(dir, fmt.Sprintf("%s-%d-%s.png", name, width, scheme)), string(picture.Data))
	}
}

const visible = `[...document.querySelectorAll("details")].filter((d) => d.checkVisibility()).length`

func TestLogInABrowser(t *testing.T) {
	if os.Getenv("CHROMIUM_BIN") == "" {
		t.Skip("set CHROMIUM_BIN to Debian's chromium; .ci/run does")
	}
	if !inNamespace(t) {
		return
	}
	w := newWorld(t)
	w.aWeek()
	const request, branch, file = `</script><img src="https://example.com/a" onerror="alert(1)">`, `<b>"x'</b>`, "<svg onload=alert(2)>.go"
	w.past("markup", "2 "+branch+" user "+request, "2 "+branch+" edit "+file, "2 "+branch+" model <i>Done.</i>")
	w.ok(nil, "", "handoff-log", "--html", "log.html")
	w.contains(w.sh("ls -l log.html"), "-rw-------")

	b := w.openBrowser(t)
	b.load(w.path("log.html"))
	b.expect(visible, "4")
	b.expect(`document.querySelectorAll(".lane a").length`, "4")
	b.press("j", "Enter")
	b.contains(b.value(`document.querySelector("details[open]").innerText`), request, branch, file, "<i>Done.</i>")
	b.expect(`document.querySelectorAll("main img, main svg, main i, details b").length`, "0")
	b.press("j", "j", "k")
	b.contains(b.value(`document.activeElement.innerText`), "add jitter instead", "unfinished")

	b.press("/", "F", "e", "t", "c", "h", ".", "g", "o")
	b.expect(visible, "1")
	b.expect(`document.getElementById("status").innerText`, "1 of 4")
	b.press("ArrowDown", "Enter")
	b.contains(b.value(`document.activeElement.parentElement.innerText`), "Retry on 503")
	b.press("/", "z")
	b.expect(`document.getElementById("status").innerText`, "Nothing matches")
	b.press("Escape")
	b.expect(visible, "4")

	backgrounds := map[string]bool{}
	for _, scheme := range []string{"light", "dark"} {
		for _, width := range []int{1200, 360} {
			b.look("week", width, scheme)
			b.expect(`document.documentElement.scrollWidth <= innerWidth`, "true")
			backgrounds[b.value(`getComputedStyle(document.body).backgroundColor`)] = true
		}
	}
	if len(backgrounds) != 2 || len(b.requests) != 1 || b.complaints != nil {
		t.Fatalf("backgrounds %v, requests %q, complaints %q", backgrounds, b.requests, b.complaints)
	}

	for i := range 1000 {
		place := fmt.Sprintf("%d feature-%d ", 2*i, i/8)
		w.past(fmt.Sprint("many", i), fmt.Sprintf("%suser mend item %d, also known as x%[2]dx", place, i), place+"edit a.go", place+"model Done.")
	}
	w.ok(nil, "", "handoff-log", "--since", "20w", "--html", "many.html")
	b.load(w.path("many.html"))
	b.look("many", 1200, "light")
	b.expect(visible, "1005")
	b.press("/", "x", "7", "7", "7", "x", "Enter", "Enter")
	b.expect(visible, "1")
	b.contains(b.value(`document.querySelector("details[open]").innerText`), "mend item 777", "a.go")
}
