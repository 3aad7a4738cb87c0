//! What a column's name suggests that it holds.

use basketry_core::fold_case;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    Order,
    Customer,
    Item,
    /// A name or a description, which is usually the item's.
    Name,
    Category,
    Quantity,
    Price,
    /// A row's total.
    Amount,
    Date,
    /// A shop or a till, within which receipts may be numbered.
    Store,
    /// Known, but of no use as a key, an item or a measure.
    Other,
    Unknown,
}

/// The first entry that matches applies, so that `Order Date` is a date and `Item Price` a price. A word of five or
/// more bytes also matches within a longer one.
const WORDS: [(Role, &str); 11] = [
    (
        Role::Other,
        "ship shipping shipped billing delivery address city state country region zip postal postcode province phone \
         discount disc coupon tax vat fee fees freight cost profit margin refund refunded status currency payment method \
         channel seller vendor supplier brand employee cashier staff device tag tags note \
         notes comment modifier variation variations option size color colour weight gender age birth signup segment \
         rating priority week weekday hour month year period stadt rabatt mwst steuer pays ville remise \
         país ciudad descuento desconto sconto город скидка",
    ),
    (
        Role::Store,
        "store shop branch location outlet till terminal filiale magasin tienda loja negozio магазин 门店 店舗 매장",
    ),
    (
        Role::Date,
        "date time timestamp day dt created datum zeit fecha data tarih дата время 日期 时间 時間 日付 日時 날짜 일자 일시",
    ),
    (
        Role::Quantity,
        "quantity qty units count menge anzahl stück quantité quantite qté cantidad unidades quantidade qtd qtde quantità \
         quantita aantal ilość ilosc antal adet miktar количество кол 数量 數量 個数 수량",
    ),
    (
        Role::Amount,
        "total subtotal amount amt sales revenue value spend spent umsatz betrag summe gesamt montant importe monto \
         importo totale bedrag omzet wartość tutar сумма выручка 金额 金額 小計 销售额 금액 매출",
    ),
    (
        Role::Price,
        "price preis prix precio preço preco valor prezzo prijs cena pris fiyat цена 单价 單價 価格 単価 价格 가격 단가",
    ),
    (
        Role::Category,
        "category class subclass type group department dept aisle family genre genres kategorie gruppe catégorie rayon \
         categoria categoría категория группа 类别 分类 カテゴリ 分類 카테고리 분류",
    ),
    (
        Role::Item,
        "item lineitem product prod sku article stockcode upc ean gtin asin isbn barcode listing goods groceries movie book track \
         service material artikel produkt produit artículo articulo produto prodott articolo produkty towar vare ürün urun \
         товар продукт артикул номенклатура 商品 产品 產品 品名 货号 製品 상품 제품 품목",
    ),
    (
        Role::Order,
        "order invoice transaction trans txn tx tid basket cart receipt ticket bill check sale purchase session visit trip \
         bestell auftrag rechnung beleg bon kassenbon warenkorb commande facture panier pedido factura fatura venta venda \
         compra transacción ordine scontrino fattura zamówieni paragon faktura sipariş siparis fiş заказ чек 订单 訂單 单号 \
         交易 小票 注文 伝票 取引 レシート 주문 영수증 거래",
    ),
    (
        Role::Customer,
        "customer cust user member household account client buyer shopper visitor email card loyalty kunde benutzer \
         utilisateur usuario klant klient müşteri musteri клиент покупатель пользователь 客户 客戶 顾客 用户 会员 顧客 会員 고객 회원",
    ),
    (
        Role::Name,
        "name description desc title label bezeichnung beschreibung nom libellé libelle désignation nombre nome descri naam \
         omschrijving nazwa название наименование 名称 名稱 이름",
    ),
];

/// A name with one of these words is a code, such as `SalesOrderNumber`, and not a measure.
const CODE_WORDS: [&str; 8] = ["id", "no", "nr", "num", "number", "code", "key", "nummer"];

pub fn find_role(name: &str) -> Role {
    let words = split_words(name);
    let is_code = words.iter().any(|word| CODE_WORDS.contains(&word.as_str()));
    let whole = words.concat();
    let has_word = |known: &str| {
        whole == known
            || words.iter().any(|word| match word.strip_prefix(known) {
                Some(suffix) if ["", "s"].contains(&suffix) || CODE_WORDS.contains(&suffix) => true,
                _ => known.len() >= 5 && known != "count" && word.contains(known),
            })
    };
    let roles =
        WORDS.iter().filter(|(role, _)| !is_code || !matches!(role, Role::Quantity | Role::Amount | Role::Price));
    roles.clone().find(|(_, known)| known.split(' ').any(has_word)).map_or(Role::Unknown, |(role, _)| *role)
}

/// Splits at punctuation, at digits and before a capital, and folds the words.
fn split_words(name: &str) -> Vec<String> {
    let (mut text, mut is_after_lowercase) = (String::new(), false);
    for character in name.chars().take(200) {
        text.extend((is_after_lowercase && character.is_uppercase()).then_some(' '));
        text.push(if character.is_alphabetic() { character } else { ' ' });
        is_after_lowercase = character.is_lowercase();
    }
    fold_case(&text).split_whitespace().map(String::from).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_most_specific_word_decides() {
        for (role, names) in [
            (Role::Order, "Order ID,InvoiceNo,SalesOrderNumber,amazon-order-id,Bestellnummer,订单号,BillNo,orderid"),
            (Role::Item, "Lineitem name,StockCode,itemDescription,Artikelnummer,Товар,PRODUCT_ID"),
            (Role::Customer, "Customer Name,Member_number,ACCOUNT,Kundennummer"),
            (Role::Other, "Ship Date,Order Status,Country,retail_disc"),
            (Role::Date, "Order Date,TRANSACTION_DT,Bestelldatum"),
            (Role::Amount, "Item Total,sales_value"),
            (Role::Unknown, "id,x7,Bonus"),
        ] {
            names.split(',').for_each(|name| assert_eq!(find_role(name), role, "{name}"));
        }
    }
}
