"""The shapes of well-known exports and data sets, filled with generated orders."""

import datetime
import hashlib
import random
from typing import Any

from sales_generator import WORDS, Table

# A name, the item column, and the columns as `header=template`. `^` marks one that is set on an order's first row only.
SHAPES = {
    "shopify": (
        "Lineitem name",
        "Name=#{order},Email=c{user}@example.com,Financial Status=^paid,Paid at=^{time} +0100,Accepts Marketing=^no,"
        "Currency=^EUR,Subtotal=^{total},Shipping=^4.90,Taxes=^0.00,Total=^{total},Discount Code=,Discount Amount=^0.00,"
        "Created at={time} +0100,Lineitem quantity={quantity},Lineitem name={name},Lineitem price={price},"
        "Lineitem compare at price=,Lineitem sku={optional_sku},Lineitem requires shipping=true,Lineitem taxable=true,"
        "Billing Name=^Buyer {user},Billing City=^{city},Shipping City=^{city},Cancelled at=,Vendor=Own,Id=^45{order}11,Tags=^a; b",
    ),
    "square": (
        "Item",
        "Date={us_date},Time={clock},Time Zone=Eastern Time (US & Canada),Category={category},Item={name},Qty={quantity}.0,"
        "Price Point Name=Regular,SKU={optional_sku},Modifiers Applied=,Gross Sales=${amount},Discounts=$0.00,Net Sales=${amount},"
        "Tax=$0.00,Transaction ID={order_hash},Payment ID=p{order_hash},Device Name=Till,Notes=,Event Type=Payment,"
        "Location={city},Customer ID={optional_user},Customer Name=",
    ),
    "woocommerce": (
        "Item Name",
        "Order Number={order},Order Status=Completed,Order Date={time},Customer Note=,First Name (Billing)=Buyer {user},"
        "City (Billing)={city},Email (Billing)=c{user}@example.com,Order Subtotal Amount={total},Order Total Amount={total},"
        "SKU={optional_sku},Item #={line},Item Name={name},Quantity (- Refund)={quantity},Item Cost={price},Coupon Code=",
    ),
    "etsy": (
        "Listing ID",
        "Sale Date={us_date},Item Name={name},Buyer=Buyer {user} (b{user}),Quantity={quantity},Price={price},Coupon Code=,"
        "Discount Amount=0.00,Order Shipping=^4.5,Item Total={amount},Currency=USD,Transaction ID=29{row:08},Listing ID={code},"
        "Date Paid={us_date},Date Shipped={us_date},Ship City={city},Order ID=24{order:08},Variations=,Order Type=online,SKU=",
    ),
    "amazon": (
        "sku",
        "amazon-order-id=111-{order:07}-{user:07},merchant-order-id=,purchase-date={iso_time},last-updated-date={iso_time},"
        "order-status=Shipped,sales-channel=Amazon.com,product-name={name},sku={sku},asin=B0{code}X,item-status=Shipped,"
        "quantity={quantity},currency=USD,item-price={amount},item-tax=0.0,ship-city={city},is-business-order=false",
    ),
    "superstore": (
        "Product ID",
        "Row ID={row},Order ID=CA-2016-{order},Order Date={us_date},Ship Date={us_date},Ship Mode=Standard Class,"
        "Customer ID=CG-{user},Customer Name=Buyer {user},Segment=Consumer,City={city},Product ID={sku},Category={category},"
        "Product Name={name},Sales={amount},Quantity={quantity},Discount=0.2,Profit=-{price}",
    ),
    "instacart": ("product_id", "order_id={order},product_id={small_code},add_to_cart_order={line},reordered={flag}"),
    "olist": (
        "product_id",
        "order_id={order_hash},order_item_id={line},product_id={item_hash},seller_id=s{category}7,shipping_limit_date={time},"
        "price={price},freight_value=13.29",
    ),
    "ta_feng": (
        "PRODUCT_ID",
        "TRANSACTION_DT={us_date},CUSTOMER_ID={user:08},AGE_GROUP=45-49,PIN_CODE=115,PRODUCT_SUBCLASS=1104{category_code},"
        "PRODUCT_ID=47101{code},AMOUNT={quantity},ASSET={small_code},SALES_PRICE={cents}",
    ),
    "members": ("itemDescription", "Member_number={user},Date={day_first},itemDescription={name}"),
    "bakery": ("Item", "Transaction={order},Item={name},date_time={time},period_day=morning,weekday_weekend=weekend"),
    "german": (
        "Artikelnummer",
        "Belegdatum={day_first},Bonnummer={order},Kundennummer={user},Artikelnummer={code},Bezeichnung={name},Menge={quantity},"
        "Einzelpreis={comma_price}",
    ),
    "spanish": (
        "Producto",
        "Fecha={date},Nº Pedido={order},Cliente=C{user},Producto={name},Cantidad={quantity},Importe={amount}",
    ),
    "chinese": (
        "商品名称",
        "订单号={order},会员卡号={user},商品名称={name},数量={quantity},单价={price},销售日期={date}",
    ),
    "russian": (
        "Товар",
        "Дата={day_first},Номер чека={order},Магазин={city},Товар={name},Количество={quantity},Цена={price}",
    ),
    "finnish": (
        "Tuotekoodi",
        "Päivä={date},Kuitti={order},Asiakas={user},Tuotekoodi={code},Nimi={name},Kpl={quantity},Hinta={price}",
    ),
}


def compute_hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:32]


def generate_lines(order_count: int) -> list[dict[str, Any]]:
    """Returns the fields of each order line. No user has two orders on one day."""
    rng, lines = random.Random(1), []
    names = [f"{word.title()} {size}" for word in WORDS for size in ("small", "large")]
    prices = [rng.randint(80, 1500) for _ in names]
    for index in range(order_count):
        time = datetime.datetime(2024, 1, 1, 9) + datetime.timedelta(days=index // 12, minutes=index % 12 * 37)
        user, city = 100 + (index % 12) * 10 + rng.randrange(10), rng.choice(["York", "Leeds", "Hull"])
        items = list(dict.fromkeys(min(rng.randrange(78), rng.randrange(78)) for _ in range(rng.randint(1, 6))))
        quantities = [rng.choice([1, 1, 1, 2, 3]) for _ in items]
        total = sum(prices[item] * quantity for item, quantity in zip(items, quantities, strict=True))
        order = {
            "order": 1001 + index, "order_hash": compute_hash(f"o{index}"), "user": user, "city": city, "total": f"{total / 100:.2f}",
            "optional_user": f"U{user}" * (user % 3 > 0), "time": str(time), "date": str(time.date()), "clock": str(time.time()),
            "us_date": f"{time:%m/%d/%Y}", "day_first": f"{time:%d.%m.%Y}", "iso_time": f"{time.isoformat()}+00:00",
        }  # fmt: skip
        for line, (item, quantity) in enumerate(zip(items, quantities, strict=True)):
            fields = {
                "row": len(lines) + 1, "line": line + 1, "quantity": quantity, "name": names[item], "code": 800_000 + 7 * item,
                "small_code": 13 * item + 5, "sku": f"K-{item}", "optional_sku": f"K-{item}" * (item % 5 > 0), "flag": rng.randrange(2),
                "item_hash": compute_hash(f"i{item}"), "category": WORDS[item % 6], "category_code": item % 6,
                "price": f"{prices[item] / 100:.2f}", "comma_price": f"{prices[item] / 100:.2f}".replace(".", ","),
                "amount": f"{prices[item] * quantity / 100:.2f}", "cents": prices[item] * quantity,
            }  # fmt: skip
            lines.append(order | fields)
    return lines


def generate_export(shape: str, lines: list[dict[str, Any]]) -> Table:
    columns = [column.split("=") for column in SHAPES[shape][1].split(",")]

    def format_cell(template: str, line: dict[str, Any]) -> str:
        return "" if template.startswith("^") and line["line"] > 1 else template.removeprefix("^").format(**line)

    return [
        [name for name, _ in columns],
        *([format_cell(template, line) for _, template in columns] for line in lines),
    ]
