# seckill sale create examples/sale.yaml
id: autumn
name: Autumn drop
currency: USD
# starts_at: 2030-03-01T10:00:00+08:00   # default: now
# ends_at: 2030-03-01T12:00:00+08:00     # default: never
payment_window: 15m
per_buyer_limit: 2
items: # prices are in minor units
  - {sku: eu42, name: EU 42, price: 19900, stock: 500}
  - sku: eu43
    name: EU 43
    price: 19900
    stock: 300
