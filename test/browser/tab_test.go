// Package browser tests the storefront and the console in headless Chromium.
package browser

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/seckill-go/seckill/pkg/servers/servertest"
	"github.com/seckill-go/seckill/test/rig"
)

const pageTimeout = 20 * time.Second

var (
	check    = servertest.Check
	chromium context.Context
)

func TestMain(m *testing.M) {
	allocator, stop := chromedp.NewExecAllocator(context.Background(), append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.DisableGPU, chromedp.Env("TZ=Asia/Kolkata"), chromedp.Flag("lang",
			"en-US"), chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))...)
	defer stop()
	chromium, _ = chromedp.NewContext(allocator)
	if err := chromedp.Do(chromium); err != nil {
		panic(fmt.Errorf("start Chromium, which deploy/test-tools.sh installs: %w", err))
	}
	defer func() { _ = chromedp.Cancel(chromium) }()
	rig.Main(m)
}

// tab is a browser window that shares nothing with any other.
type tab struct {
	t   *testing.T
	ctx context.Context
}

// Chromium logs each refusal by the API as an error, and a page cannot prevent that.
var refusedCall = regexp.MustCompile(`/v1/.*status of [45]\d\d`)

// newTab fails the test if the page logs an error, which a breach of its Content-Security-Policy is too.
func newTab(t *testing.T, width int64) *tab {
	ctx, cancel := chromedp.NewContext(chromium, chromedp.WithNewBrowserContext())
	var listening sync.WaitGroup
	t.Cleanup(func() { cancel(); listening.Wait() })
	messages := chromedp.Console(ctx)
	listening.Go(func() {
		for message, err := range messages {
			if err == nil && message.Type != chromedp.ConsoleDebug &&
				!refusedCall.MatchString(message.URL+message.Text) {
				t.Errorf("%s: %s", message.URL, message)
			}
		}
	})
	page := &tab{t, ctx}
	page.do(chromedp.EmulateViewport(width, 900))
	return page
}

func (p *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	p.t.Helper()
	ctx, cancel := context.WithTimeout(p.ctx, pageTimeout)
	defer cancel()
	check(p.t, chromedp.Do(ctx, steps...))
}

func (p *tab) open(address string) *tab {
	p.t.Helper()
	p.do(chromedp.Navigate(address))
	return p
}

// await waits until a script gives something true.
func (p *tab) await(script string) {
	p.t.Helper()
	servertest.Eventually(p.t, pageTimeout, func() error {
		if holds, err := chromedp.Run(p.ctx, chromedp.Evaluate[bool]("Boolean("+script+")")); holds {
			return err
		}
		text, err := chromedp.Run(p.ctx, chromedp.Evaluate[string]("document.body.innerText"))
		time.Sleep(50 * time.Millisecond)
		return errors.Join(fmt.Errorf("%s is false of this page:\n%s", script, text), err)
	})
}

// sees waits for each of texts, in which any space matches any other. The page must fit its window.
func (p *tab) sees(texts ...string) {
	p.t.Helper()
	for _, text := range texts {
		p.await(fmt.Sprintf(`document.body.innerText.replace(/\s+/g, " ").includes(%q)`, text))
	}
	p.await("document.documentElement.scrollWidth <= innerWidth")
}

// locate finds the middle of the first button or link that starts with label and can be pressed.
func (p *tab) locate(label string) (x, y float64) {
	p.t.Helper()
	p.await(fmt.Sprintf(`window.middle = [...(document.querySelector("dialog[open]") ?? document)
			.querySelectorAll("button, a, summary, .item")]
		.filter((e) => e.checkVisibility() && e.ariaDisabled !== "true" && e.innerText.startsWith(%q)).slice(0, 1)
		.map((e) => (e.scrollIntoView({block: "center"}), e.getClientRects()[0]))
			.map((r) => [r.x + r.width / 2, r.y + r.height / 2])[0]`, label))
	middle, err := chromedp.Run(p.ctx, chromedp.Evaluate[[2]float64]("middle"))
	check(p.t, err)
	return middle[0], middle[1]
}

func (p *tab) press(labels ...string) {
	p.t.Helper()
	for _, label := range labels {
		p.do(chromedp.MouseClickXY(p.locate(label)))
	}
}

// fill sets controls, given as selectors and values in turn.
func (p *tab) fill(pairs ...string) {
	p.t.Helper()
	for i := 0; i < len(pairs); i += 2 {
		p.await(fmt.Sprintf(`((e) => e?.checkVisibility() && (e.value = %q, e.dispatchEvent(new Event("change", `+
			`{bubbles: true}))))(document.querySelector(%q))`, pairs[i+1], pairs[i]))
	}
}

func named(name string) string { return `[name="` + name + `"]` }

// startShop runs `seckill demo shop` against an instance, and returns the storefront's address.
func startShop(t *testing.T, d *rig.Deployment, in *rig.Instance) *url.URL {
	shop := d.Spawn([]string{
		"SECKILL_SHOP_LISTEN=127.0.0.1:0", "SECKILL_URL=" + in.URL, "SECKILL_ADMIN_URL=" + in.AdminURL,
	}, "demo", "shop")
	address, err := url.Parse(printed(t, shop.Output, `storefront is at (\S+)\. `))
	check(t, err)
	return address
}

// printed waits for a program to print pattern, and returns its group.
func printed(t *testing.T, output func() string, pattern string) (group string) {
	t.Helper()
	servertest.Eventually(t, 90*time.Second, func() error {
		match := regexp.MustCompile(pattern).FindStringSubmatch(output())
		if match == nil {
			return fmt.Errorf("it has printed only: %s", strings.TrimSpace(output()))
		}
		group = match[1]
		return nil
	})
	return group
}
