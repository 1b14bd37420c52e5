// A flash sale's crowd for k6, to send load from many machines. It counts answers;
// `seckill-drill load` also judges them. docs/drills.md says how to run it.
import { sleep } from 'k6';
import crypto from 'k6/crypto';
import encoding from 'k6/encoding';
import execution from 'k6/execution';
import http from 'k6/http';
import { Counter, Rate } from 'k6/metrics';

function required(name) {
  const value = (__ENV[name] || '').trim();
  if (!value) throw new Error(`${name} is not set`);
  return value;
}

function whole(name, fallback) {
  const value = Number(__ENV[name] || fallback);
  if (!Number.isInteger(value) || value < 1) throw new Error(`${name} must be a whole number, at least 1`);
  return value;
}

const trimmed = (url) => url.trim().replace(/\/+$/, '');
const targets = required('SECKILL_TARGET').split(',').map(trimmed);
const sales = `${trimmed(__ENV.SECKILL_ADMIN_URL || 'http://127.0.0.1:8081')}/admin/v1/sales`;
const admin = { Authorization: `Bearer ${required('SECKILL_ADMIN_TOKEN')}` };
const jwtSecret = required('SECKILL_JWT_SECRET');
const paymentKey = encoding.b64decode(required('SECKILL_PAYMENT_SECRET').split(',')[0].replace(/^whsec_/, ''));
// Machines that are given the same name share one sale.
const sale = `drill-${required('RUN')}`;
const rate = whole('RATE', 500);
const stock = whole('STOCK', 1000);
const seconds = whole('DURATION_S', 30);

const orders = new Counter('orders');
const settled = new Rate('purchases_settled');

export const options = {
  scenarios: {
    crowd: { executor: 'constant-arrival-rate', rate, duration: `${seconds}s`, preAllocatedVUs: whole('VUS', Math.ceil(rate / 2)) },
  },
  thresholds: {
    'http_req_duration{name:buy}': [`p(99)<${whole('MAX_P99_MS', 250)}`],
    http_req_failed: ['rate<0.001'],
    purchases_settled: ['rate==1'],
    // No order can lapse within the run, so more than the stock is an oversell.
    orders: [`count<=${stock}`],
    // Buyers whom k6 had no VU for: raise VUS, or add a machine.
    dropped_iterations: ['count==0'],
  },
};

http.setResponseCallback(http.expectedStatuses(200, 201, 409));

function post(url, body, headers, name) {
  return http.post(url, body, { headers: { 'Content-Type': 'application/json', ...headers }, tags: { name } });
}

// The sale ends by itself, so no machine has to wait for the others, and an interrupt leaves nothing open.
export function setup() {
  const created = post(sales, JSON.stringify({
    id: sale, currency: 'USD', drill: true, payment_window: `${seconds + 60}s`,
    ends_at: new Date(Date.now() + (seconds + 60) * 1000).toISOString(),
    items: [{ sku: 'unit', price: 100, stock }],
  }), admin, 'admin');
  const found = http.get(`${sales}/${sale}`, { headers: admin, tags: { name: 'admin' } });
  if (found.status !== 200) execution.test.abort(`could not create ${sale}: ${created.status} ${created.body || created.error}`);
  if (!found.json('drill') || found.json('state') !== 'open') execution.test.abort(`${sale} is not an open drill: choose another RUN`);
  sleep(1); // another machine may have only just created it
}

function token(buyer) {
  const encode = (part) => encoding.b64encode(JSON.stringify(part), 'rawurl');
  const claims = { sub: buyer, exp: Math.floor(Date.now() / 1000) + 300, iss: __ENV.SECKILL_JWT_ISSUER, aud: __ENV.SECKILL_JWT_AUDIENCE };
  const text = `${encode({ alg: 'HS256', typ: 'JWT' })}.${encode(claims)}`;
  return `${text}.${crypto.hmac('sha256', jwtSecret, text, 'base64rawurl')}`;
}

// retried repeats a request, on any target, until its outcome is known.
function retried(path, body, headers, name) {
  for (let tries = 1; ; tries++) {
    const answer = post(targets[Math.floor(Math.random() * targets.length)] + path, body, headers, name);
    if (tries === 10 || (answer.status !== 0 && answer.status !== 429 && answer.status < 500)) return answer;
    sleep(0.5 + Math.random());
  }
}

function pay(order) {
  const body = JSON.stringify({ payment_id: `${order.id}/0`, order_id: order.id, amount: order.amount, currency: order.currency });
  const now = Math.floor(Date.now() / 1000);
  const signature = crypto.hmac('sha256', paymentKey, `drill.${now}.${body}`, 'base64');
  retried('/v1/payments', body, { 'Webhook-Id': 'drill', 'Webhook-Timestamp': `${now}`, 'Webhook-Signature': `v1,${signature}` }, 'pay');
}

export default function () {
  const id = encoding.b64encode(crypto.randomBytes(12), 'rawurl');
  const group = () => Math.floor(Math.random() * 0x10000).toString(16);
  const answer = retried(`/v1/sales/${sale}/orders`, '{}', {
    Authorization: `Bearer ${token(`drill-${id}`)}`, 'Idempotency-Key': id, 'X-Forwarded-For': `2001:db8:${group()}:${group()}::1`,
  }, 'buy');
  const won = answer.status === 200 || answer.status === 201;
  settled.add(won || (answer.status === 409 && answer.json('code') === 'sold_out'));
  if (!won) return;
  orders.add(1);
  if (Math.random() < 0.8) pay(answer.json());
}
