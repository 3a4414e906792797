// What every server does once a call has reached its method. It is next to nothing, so the rest is what is measured.

export interface Search {
  brand: string;
  limit: number;
}

export interface Order {
  customer: { email: string };
  lines: { sku: string; quantity: number; price: { cents: number; currency: string } }[];
}

export const searchCars = ({ brand, limit }: Search) => ({ brand, count: limit, inStock: true });

export const placeOrder = ({ lines }: Order) => ({
  cents: lines.reduce((sum, line) => sum + line.quantity * line.price.cents, 0),
});

const rowsWith = (field: string, length = 1000) => ({
  rows: Array.from({ length }, (_, id) => ({
    id,
    model: `Model ${id}`,
    price: 10_000 + id * 7.5,
    sold: id % 3 === 0,
    tags: ['used', 'manual'],
    dealer: { city: 'Lyon', [field]: `d-${String(id).padStart(8, '0')}` },
  })),
});
export const ROWS = rowsWith('apiUrl');
export const SECRET_ROWS = rowsWith('apiKey');
/** 10 MB as JSON, and made for each request, as a query's rows are. */
export const largeResult = () => rowsWith('apiUrl', 76_000);

export const TERMS = { uri: 'cars://terms', mimeType: 'text/plain', text: 'Cars are sold as seen.' };
export const advert = ({ brand }: { brand: string }) => `Write an advert for a ${brand}.`;

/** The tools that bring a server to `total`. The caller lacks the permission of every fourth. */
export const otherTools = (total: number) =>
  Array.from({ length: total - 3 }, (_, index) => ({
    name: `other_${index}`,
    description: `Find the cars of showroom ${index} by brand.`,
    permission: index % 4 === 3 ? 'car:write' : 'car:read',
  }));

export const asContent = <T>(value: T) => ({
  content: [{ type: 'text' as const, text: JSON.stringify(value) }],
  structuredContent: value,
});
