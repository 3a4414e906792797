import { Type } from 'class-transformer';
import {
  IsArray,
  IsBoolean,
  IsEmail,
  IsIn,
  IsInt,
  IsNumber,
  IsOptional,
  IsString,
  Length,
  Max,
  Min,
  ValidateNested,
} from 'class-validator';

export class SearchDto {
  @IsString() @Length(1, 40) brand!: string;
  @Type(() => Number) @IsInt() @Min(1) @Max(100) limit!: number;
  @IsOptional() @IsIn(['new', 'used']) condition?: string;
}

/** For the tools that are never called: a new class each time, as each tool of a real app has its own. */
export function newSearchDto() {
  class OtherSearchDto {
    @IsString() @Length(1, 40) brand!: string;
    @IsInt() @Min(1) @Max(100) limit!: number;
    @IsOptional() @IsIn(['new', 'used']) condition?: string;
  }
  return OtherSearchDto;
}

export class FoundDto {
  @IsString() brand!: string;
  @IsInt() count!: number;
  @IsBoolean() inStock!: boolean;
}

export class AdvertDto {
  @IsString() brand!: string;
}

class CustomerDto {
  @IsEmail() email!: string;
}

class PriceDto {
  @IsInt() @Min(0) cents!: number;
  @IsIn(['EUR', 'USD']) currency!: string;
}

class LineDto {
  @IsString() @Length(1, 40) sku!: string;
  @IsInt() @Min(1) quantity!: number;
  @ValidateNested() @Type(() => PriceDto) price!: PriceDto;
}

export class OrderDto {
  @ValidateNested() @Type(() => CustomerDto) customer!: CustomerDto;
  @IsArray() @ValidateNested({ each: true }) @Type(() => LineDto) lines!: LineDto[];
}

class DealerDto {
  @IsString() city!: string;
  @IsOptional() @IsString() apiUrl?: string;
  @IsOptional() @IsString() apiKey?: string;
}

class RowDto {
  @IsInt() id!: number;
  @IsString() model!: string;
  @IsNumber() price!: number;
  @IsBoolean() sold!: boolean;
  @IsString({ each: true }) tags!: string[];
  @ValidateNested() @Type(() => DealerDto) dealer!: DealerDto;
}

export class RowsDto {
  @ValidateNested({ each: true }) @Type(() => RowDto) rows!: RowDto[];
}
